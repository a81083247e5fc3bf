"""Where each 1.x name comes from. A module that starts with a dot is in this package."""

# For each namespace, the modules that are asked in turn. Any other one is the 2.x module's.
SOURCES = {
    "": """.graph .session .placeholders .variables .scopes .shapes .arrays .control_flow
        .sparse_ops minitf""",
    "app.flags": ".command_line",
    "compat": "minitf.v1.compat",
    "contrib.data": ".iterators minitf.v2.data minitf.v2.data:experimental",
    "contrib.eager": ".contributed.eager",
    "contrib.framework": ".contributed.framework",
    "contrib.layers": ".contributed.layers",
    "contrib.losses": ".contributed.losses",
    "contrib.metrics": ".contributed.metrics",
    "contrib.rnn": ".cells .rnn .contributed.cells",
    "contrib.slim": ".contributed.layers .contributed.framework",
    "contrib.tensorboard.plugins.projector": ".contributed.projector",
    "contrib.training": ".contributed.training",
    "contrib.summary": ".contributed.summary",
    "data": ".iterators minitf.v2.data",
    "distributions": ".probability",
    "image": ".image_ops minitf.v2.image",
    "initializers": ".init_ops",
    "io": ".records minitf.v2.io",
    "layers": ".scoped_layers",
    "logging": ".log_messages",
    "losses": ".weighted_losses",
    "metrics": ".streaming_metrics",
    "nn": ".nn_ops minitf.v2.nn",
    "nn.rnn_cell": ".cells",
    "python.framework.ops": ".graph",
    "python.ops.control_flow_ops": ".placeholders .control_flow minitf",
    "python_io": ".records",
    "queue": ".queues.classes",
    "saved_model": ".saved_sessions",
    "summary": ".summary_ops",
    "train.queue_runner": ".queues.runners",
    "test": "minitf.v2.test",
    "train": ".train_optimizers .saver minitf.v2.train",
}


def _within(target: str, names: str, namespace: str = "") -> dict[str, str]:
    """For each of the names, `namespace.name` leads to `target` followed by the name."""
    return {f"{namespace}.{name}".lstrip("."): target + name for name in names.split()}


def _renamed(pairs: str) -> dict[str, str]:
    return {old: new for old, _, new in (pair.partition("=") for pair in pairs.split())}


def _patterned(pair: str, names: str) -> dict[str, str]:
    return _renamed(" ".join(map(pair.format, names.split())))


_GLOBAL_STEP = "create_global_step get_global_step get_or_create_global_step"
_MNIST = "minitf.datasets.input_data"

# Single things, as "module:name"; or whole modules, which are handed over as they are.
ELSEWHERE = {
    "app.run": ".command_line:run",
    "compat.v2": "minitf",
    "contrib.data.batch_and_drop_remainder": ".iterators:batch_and_drop_remainder",
    "contrib.factorization.KMeans": ".contributed.factorization:KMeans",
    "contrib.layers.optimize_loss": ".contributed.training:optimize_loss",
    "contrib.learn.datasets.mnist": _MNIST,
    "contrib.rnn.stack_bidirectional_dynamic_rnn": ".rnn:stack_bidirectional_dynamic_rnn",
    "contrib.seq2seq.sequence_loss": ".contributed.seq2seq:sequence_loss",
    "examples.tutorials.mnist.input_data": _MNIST,
    "keras": "minitf.keras",
    "nn.softmax_cross_entropy_with_logits_v2": "minitf.v2.nn:softmax_cross_entropy_with_logits",
    "python.client.device_lib.list_local_devices": ".session:list_local_devices",
    "python.layers.utils.smart_cond": ".control_flow:smart_cond",
    "python.ops.control_flow_ops.with_dependencies": ".control_flow:with_dependencies",
    "python.training.moving_averages.assign_moving_average": ".schedules:assign_moving_average",
    "random.multinomial": "minitf.v2.random:categorical",
    "random.set_random_seed": "minitf.v2.random:set_seed",
    "saved_model.contains_saved_model": "minitf.v2.saved_model:contains_saved_model",
    "saved_model.load_v2": "minitf.v2.saved_model:load",
    "saved_model.save": "minitf.v2.saved_model:save",
    "summary.Summary": ".summary_ops:Summary",
    "test.TestCase": "minitf.v2.test:TestCase",
    "test.main": "minitf.v2.test:main",
    "where_v2": "minitf:where",
    **_within(
        "minitf.ops.nn.sampled_losses:",
        "log_uniform_candidate_sampler uniform_candidate_sampler",
        "nn",
    ),
    **_within(".contributed.seq2seq:", "sequence_loss_by_example", "contrib.legacy_seq2seq"),
    **_within(
        ".queues.readers:",
        """FixedLengthRecordReader IdentityReader ReaderBase TFRecordReader TextLineReader
        WholeFileReader""",
    ),
    **_within(
        ".queues.producers:",
        """batch batch_join input_producer limit_epochs match_filenames_once range_input_producer
        shuffle_batch shuffle_batch_join slice_input_producer string_input_producer""",
        "train",
    ),
    **_within(
        "minitf.v2.train:",
        """BytesList Example Feature FeatureList FeatureLists Features FloatList Int64List
        SequenceExample""",
        "train",
    ),
    **_within(".summary_ops:", "Summary HistogramProto Event"),
    **_within(
        ".cells:", "EmbeddingWrapper InputProjectionWrapper OutputProjectionWrapper", "contrib.rnn"
    ),
    **_within(
        ".rnn:", "dynamic_rnn static_rnn bidirectional_dynamic_rnn static_bidirectional_rnn", "nn"
    ),
}

# Second names for what the same API has under another path.
ALIASES = {
    **_within(
        "math.",
        """accumulate_n bincount ceil confusion_matrix conj count_nonzero cumprod digamma erf erfc
        expm1 floordiv floormod imag invert_permutation is_finite is_inf is_nan lgamma log log1p
        log_sigmoid logical_xor mod real reciprocal rint rsqrt segment_max segment_mean segment_min
        segment_prod segment_sum squared_difference unsorted_segment_max unsorted_segment_mean
        unsorted_segment_min unsorted_segment_prod unsorted_segment_sqrt_n unsorted_segment_sum""",
    ),
    **_within("linalg.", "cholesky cholesky_solve cross global_norm matrix_transpose qr svd trace"),
    **_within(
        "debugging.",
        """assert_greater_equal assert_less_equal assert_near assert_negative assert_non_negative
        assert_non_positive assert_none_equal assert_positive check_numerics""",
    ),
    **_within(
        "io.",
        """FixedLenFeature FixedLenSequenceFeature VarLenFeature decode_csv decode_raw parse_example
        parse_single_example parse_single_sequence_example parse_tensor read_file serialize_tensor
        write_file""",
    ),
    **_within("queue.", "FIFOQueue PaddingFIFOQueue PriorityQueue QueueBase RandomShuffleQueue"),
    **_within(
        "train.queue_runner.",
        "Coordinator QueueRunner add_queue_runner start_queue_runners",
        "train",
    ),
    **_patterned(
        "saved_model.{0}=saved_model",
        "loader signature_constants signature_def_utils tag_constants utils",
    ),
    "saved_model.builder.SavedModelBuilder": "saved_model.Builder",
    **_within("nn.", "depth_to_space space_to_depth"),
    **_within("random.", "multinomial set_random_seed truncated_normal"),
    **_within("strings.", "reduce_join regex_replace substr"),
    **_patterned("random_{0}=random.{0}", "gamma normal poisson shuffle uniform"),
    **_patterned(
        "{0}_initializer=initializers.{0}",
        """constant glorot_normal glorot_uniform ones orthogonal random_normal random_uniform
        truncated_normal uniform_unit_scaling variance_scaling zeros""",
    ),
    **_renamed(
        """arg_max=argmax arg_min=argmin div_no_nan=math.divide_no_nan floor_div=math.floordiv
        lin_space=linspace random_crop=image.random_crop reverse_v2=reverse OpError=errors.OpError
        tensor_scatter_add=tensor_scatter_nd_add tensor_scatter_update=tensor_scatter_nd_update
        string_join=strings.join string_strip=strings.strip string_to_number=strings.to_number

        diag=linalg.tensor_diag diag_part=linalg.tensor_diag_part matrix_band_part=linalg.band_part
        matrix_determinant=linalg.det matrix_diag=linalg.diag matrix_diag_part=linalg.diag_part
        matrix_inverse=linalg.inv matrix_set_diag=linalg.set_diag matrix_solve=linalg.solve
        matrix_solve_ls=linalg.lstsq matrix_triangular_solve=linalg.triangular_solve
        self_adjoint_eig=linalg.eigh self_adjoint_eigvals=linalg.eigvalsh
        linalg.transpose=linalg.matrix_transpose

        all_variables=global_variables initialize_all_tables=tables_initializer
        initialize_all_variables=global_variables_initializer
        initialize_local_variables=local_variables_initializer
        initialize_variables=variables_initializer initializers.variables=variables_initializer
        initializers.global_variables=global_variables_initializer
        initializers.local_variables=local_variables_initializer

        image.resize_image_with_crop_or_pad=image.resize_with_crop_or_pad
        extract_image_patches=image.extract_patches
        image.transpose_image=image.transpose nn.max_pool_v2=nn.max_pool nn.avg_pool_v2=nn.avg_pool

        gfile.Copy=io.gfile.copy gfile.DeleteRecursively=io.gfile.rmtree
        gfile.Exists=io.gfile.exists
        gfile.FastGFile=io.gfile.GFile gfile.GFile=io.gfile.GFile gfile.Open=io.gfile.GFile
        gfile.Glob=io.gfile.glob gfile.IsDirectory=io.gfile.isdir gfile.MkDir=io.gfile.mkdir
        gfile.ListDirectory=io.gfile.listdir gfile.MakeDirs=io.gfile.makedirs
        gfile.Remove=io.gfile.remove gfile.Rename=io.gfile.rename gfile.Walk=io.gfile.walk
        flags=app.flags compat.v1= io.match_filenames_once=train.match_filenames_once

        contrib.distributions=distributions contrib.keras=keras contrib.framework.nest=nest
        contrib.learn.python.learn=contrib.learn contrib.slim.losses=contrib.losses
        contrib.slim.metrics=contrib.metrics contrib.slim.learning=contrib.training
        contrib.framework.is_tensor=is_tensor contrib.util.constant_value=get_static_value
        contrib.eager.defun=function contrib.eager.metrics=keras.metrics
        contrib.eager.Checkpoint=train.Checkpoint contrib.eager.in_eager_mode=executing_eagerly
        contrib.rnn.LayerRNNCell=nn.rnn_cell.RNNCell contrib.rnn.GRUBlockCell=nn.rnn_cell.GRUCell

        python.client.session= python.framework.constant_op= python.framework.dtypes=dtypes
        python.framework.errors=errors python.framework.errors_impl=errors
        python.framework.random_seed= python.framework.tensor_shape= python.keras=keras
        python.layers.base=layers python.layers.core=layers python.ops.array_ops=
        python.ops.clip_ops= python.ops.embedding_ops=nn
        python.ops.init_ops= python.ops.math_ops= python.ops.nn=nn python.ops.nn_ops=nn
        python.ops.random_ops= python.ops.rnn=nn python.ops.rnn_cell=nn.rnn_cell
        python.ops.rnn_cell_impl=nn.rnn_cell python.ops.state_ops= python.ops.variable_scope=
        python.ops.variables= python.platform.app=app python.platform.flags=app.flags
        python.platform.gfile=gfile python.platform.tf_logging=logging python.util.nest=nest
        python.saved_model=saved_model
        python.training.optimizer=train python.training.saver=train python.util.compat=compat
        python.framework.tensor_util.constant_value=get_static_value python.eager.context=
        python.training.moving_averages.ExponentialMovingAverage=train.ExponentialMovingAverage"""
    ),
    **_within("train.", f"{_GLOBAL_STEP} list_variables load_variable", "contrib.framework"),
    **_within("train.", _GLOBAL_STEP, "contrib.slim"),
    **_within(
        "",
        "GradientTape Variable custom_gradient enable_eager_execution executing_eagerly",
        "contrib.eager",
    ),
    **_within(
        "",
        "IndexedSlices Tensor control_dependencies convert_to_tensor init_scope",
        "python.framework.ops",
    ),
}

ONLY_IN_V2 = {"optimizers", "random.set_seed", "image.resize_with_pad", "v1"}

# What TensorFlow 1.0 renamed. Old tutorials still use these, and fail on TensorFlow 1.15 too.
BEFORE_1_0 = _renamed(
    """mul=multiply sub=subtract neg=negative inv=reciprocal pack=stack unpack=unstack
    select=where concat_v2=concat list_diff=setdiff1d listdiff=setdiff1d complex_abs=abs
    batch_matmul=matmul batch_cholesky=cholesky batch_matrix_diag=matrix_diag
    batch_matrix_inverse=matrix_inverse batch_matrix_determinant=matrix_determinant
    batch_matrix_solve=matrix_solve batch_matrix_transpose=matrix_transpose
    scalar_summary=summary.scalar histogram_summary=summary.histogram image_summary=summary.image
    merge_summary=summary.merge merge_all_summaries=summary.merge_all
    train.SummaryWriter=summary.FileWriter nn.rnn=nn.static_rnn
    nn.bidirectional_rnn=nn.static_bidirectional_rnn
    image.per_image_whitening=image.per_image_standardization"""
)

# What a 2.x program writes, where ALIASES does not lead there.
RENAMED_IN_2X = _renamed(
    """set_random_seed=random.set_seed multinomial=random.categorical to_float=cast to_int32=cast
    to_int64=cast to_double=cast div=divide image.resize_images=image.resize
    nn.softmax_cross_entropy_with_logits_v2=nn.softmax_cross_entropy_with_logits
    train.AdamOptimizer=keras.optimizers.Adam train.GradientDescentOptimizer=keras.optimizers.SGD
    train.RMSPropOptimizer=keras.optimizers.RMSprop train.Saver=train.Checkpoint
    summary.FileWriter=summary.create_file_writer"""
)
