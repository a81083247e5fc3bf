"""The 1.x names, for editors only. tests/v1/test_completion.py writes this."""

# fmt: off
# ruff: noqa
# mypy: ignore-errors
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minitf import (UnconnectedGradients, abs, acos, acosh, add, asin, asinh, atan, atanh,
        autograph, bitwise, compat, config, cos, cosh, data, debugging, dtypes, equal, errors,
        exp, experimental, floor, greater, greater_equal, image, initializers, io, keras, less,
        less_equal, linalg, logical_and, logical_not, logical_or, lookup, math, maximum,
        minimum, multiply, negative, nest, newaxis, not_equal, queue, ragged, random, realdiv,
        round, saved_model, sets, sigmoid, sign, signal, sin, sinh, sparse, sqrt, square,
        strings, subtract, tan, tanh, test, truncatediv, truncatemod, types, version)
    from minitf.base.dtypes import (DType, as_dtype, bool, complex128, complex64, double,
        float16, float32, float64, half, int16, int32, int64, int8, string, uint16, uint32,
        uint64, uint8, variant)
    from minitf.base.errors import (OpError)
    from minitf.base.shapes import (TensorSpec)
    from minitf.core.context import (executing_eagerly, init_scope)
    from minitf.core.convert import (convert_to_tensor, is_tensor)
    from minitf.core.graph import (Operation)
    from minitf.core.tape import (GradientTape)
    from minitf.core.tensor import (Tensor)
    from minitf.ops.arithmetic import (add_n as accumulate_n, add_n, divide, pow,
        divide as truediv)
    from minitf.ops.array.coordinates import (scatter_nd,
        tensor_scatter_nd_add as tensor_scatter_add, tensor_scatter_nd_add,
        tensor_scatter_nd_max, tensor_scatter_nd_min, tensor_scatter_nd_sub,
        tensor_scatter_nd_update, tensor_scatter_nd_update as tensor_scatter_update,
        unravel_index)
    from minitf.ops.array.rearranging import (broadcast_dynamic_shape, broadcast_static_shape,
        identity_n, linspace as lin_space, linspace, meshgrid, pad, reverse, reverse_sequence,
        reverse as reverse_v2, roll, sequence_mask, shape_n, slice, strided_slice, tile)
    from minitf.ops.array.segments import (bincount, confusion_matrix, dynamic_stitch,
        histogram_fixed_width, histogram_fixed_width_bins, segment_max, segment_mean,
        segment_min, segment_prod, segment_sum, unsorted_segment_max, unsorted_segment_mean,
        unsorted_segment_min, unsorted_segment_prod, unsorted_segment_sqrt_n,
        unsorted_segment_sum)
    from minitf.ops.array.selection import (dynamic_partition, repeat, unique,
        unique_with_counts, where as where_v2)
    from minitf.ops.array.sorting import (argsort, invert_permutation, searchsorted, sort)
    from minitf.ops.control import (control_dependencies, group, no_op, switch_case)
    from minitf.ops.creation import (fill, ones, ones_like, range, zeros, zeros_like)
    from minitf.ops.debugging.assertions import (Assert, assert_equal, assert_greater,
        assert_greater_equal, assert_less, assert_less_equal, assert_near, assert_negative,
        assert_non_negative, assert_non_positive, assert_none_equal, assert_positive,
        assert_rank, check_numerics)
    from minitf.ops.debugging.printing import (print, timestamp)
    from minitf.ops.functional.custom import (custom_gradient, numpy_function, py_function)
    from minitf.ops.functional.scans import (foldl, foldr, map_fn, scan, vectorized_map)
    from minitf.ops.gathering import (IndexedSlices, gather, one_hot)
    from minitf.ops.image.augmentation import (random_crop)
    from minitf.ops.image.colors import (saturate_cast)
    from minitf.ops.joining import (concat, split, stack, unstack)
    from minitf.ops.linalg.contraction import (einsum, tensordot)
    from minitf.ops.linalg.decompositions import (cholesky, cholesky_solve, eig, eigvals,
        det as matrix_determinant, inv as matrix_inverse, solve as matrix_solve,
        lstsq as matrix_solve_ls, triangular_solve as matrix_triangular_solve, qr,
        eigh as self_adjoint_eig, eigvalsh as self_adjoint_eigvals, svd)
    from minitf.ops.linalg.matrices import (cross, tensor_diag as diag,
        tensor_diag_part as diag_part, eye, band_part as matrix_band_part, diag as matrix_diag,
        diag_part as matrix_diag_part, set_diag as matrix_set_diag, matrix_transpose, trace)
    from minitf.ops.logic import (cast)
    from minitf.ops.masking import (boolean_mask)
    from minitf.ops.math.bits_and_complex import (bitcast, complex, conj, imag, real)
    from minitf.ops.math.cumulative import (cumprod, cumsum)
    from minitf.ops.math.special import (atan2, digamma, rint, scalar_mul)
    from minitf.ops.math.statistics import (clip_by_global_norm, clip_by_norm, clip_by_value,
        count_nonzero, global_norm, norm, reduce_logsumexp)
    from minitf.ops.matmul import (matmul)
    from minitf.ops.nn.activations import (log_sigmoid)
    from minitf.ops.nn.other_convolutions import (depth_to_space,
        extract_patches as extract_image_patches, space_to_depth)
    from minitf.ops.ragged.tensor import (RaggedTensor, RaggedTensorSpec)
    from minitf.ops.random.seeded import (categorical as multinomial, gamma as random_gamma,
        normal as random_normal, poisson as random_poisson, shuffle as random_shuffle,
        uniform as random_uniform, truncated_normal)
    from minitf.ops.random.seeds import (set_seed as set_random_seed)
    from minitf.ops.reductions import (argmax as arg_max, argmin as arg_min, argmax, argmin,
        reduce_all, reduce_any, reduce_max, reduce_mean, reduce_min, reduce_prod, reduce_sum,
        size)
    from minitf.ops.scattering import (gather_nd)
    from minitf.ops.shape import (broadcast_to, expand_dims, identity, rank, reshape, shape,
        squeeze, stop_gradient, transpose)
    from minitf.ops.size_arithmetic import (ensure_shape, get_static_value)
    from minitf.ops.sparse.arithmetic import (add as sparse_add)
    from minitf.ops.sparse.matmul import (sparse_dense_matmul as sparse_tensor_dense_matmul)
    from minitf.ops.sparse.rearranging import (reorder as sparse_reorder,
        transpose as sparse_transpose)
    from minitf.ops.sparse.sequences import (edit_distance)
    from minitf.ops.sparse.tensor import (SparseTensor, SparseTensorSpec, SparseTensorValue,
        to_dense as sparse_tensor_to_dense)
    from minitf.ops.tensor_array import (TensorArray)
    from minitf.ops.text.decoding import (decode_csv, decode_raw)
    from minitf.ops.text.files import (read_file, write_file)
    from minitf.ops.text.serializing import (parse_tensor, serialize_tensor)
    from minitf.ops.text.strings import (as_string, reduce_join, regex_replace,
        join as string_join, strip as string_strip, to_number as string_to_number, substr)
    from minitf.v1.arrays import (batch_gather, clip_by_average_norm, constant, div, setdiff1d,
        to_double, to_float, to_int32, to_int64, verify_tensor_all_finite, where)
    from minitf.v1.control_flow import (Print, case, cond, py_func, while_loop)
    from minitf.v1.graph import (Graph, GraphKeys, add_to_collection, add_to_collections,
        colocate_with, device, enable_resource_variables as disable_control_flow_v2,
        disable_eager_execution, enable_resource_variables as disable_resource_variables,
        disable_eager_execution as disable_v2_behavior,
        enable_resource_variables as enable_control_flow_v2,
        enable_eager_execution_as_in_v1 as enable_eager_execution, enable_resource_variables,
        enable_eager_execution_as_in_v1 as enable_v2_behavior, get_collection,
        get_collection_ref, get_default_graph, name_scope, reset_default_graph)
    from minitf.v1.init_ops import (constant as constant_initializer,
        glorot_normal as glorot_normal_initializer,
        glorot_uniform as glorot_uniform_initializer, ones as ones_initializer,
        orthogonal as orthogonal_initializer, random_normal as random_normal_initializer,
        random_uniform as random_uniform_initializer,
        truncated_normal as truncated_normal_initializer,
        uniform_unit_scaling as uniform_unit_scaling_initializer,
        variance_scaling as variance_scaling_initializer, zeros as zeros_initializer)
    from minitf.v1.placeholders import (gradients, hessians,
        tables_initializer as initialize_all_tables, placeholder, placeholder_with_default,
        tables_initializer, tuple)
    from minitf.v1.queues.classes import (FIFOQueue, PaddingFIFOQueue, PriorityQueue, QueueBase,
        RandomShuffleQueue)
    from minitf.v1.queues.readers import (FixedLengthRecordReader, IdentityReader, ReaderBase,
        TFRecordReader, TextLineReader, WholeFileReader)
    from minitf.v1.scopes import (AUTO_REUSE, VariableScope, get_local_variable, get_variable,
        get_variable_scope, make_template, no_regularizer, variable_scope)
    from minitf.v1.session import (ConfigProto, GPUOptions, GraphOptions, InteractiveSession,
        OptimizerOptions, RunMetadata, RunOptions, Session, get_default_session)
    from minitf.v1.shapes import (Dimension, TensorShape, dimension_at_index, dimension_value)
    from minitf.v1.sparse_ops import (sparse_concat, sparse_placeholder, sparse_reduce_sum,
        sparse_to_dense, string_split)
    from minitf.v1.variables import (Variable, global_variables as all_variables, assign,
        assign_add, assign_sub, global_variables, global_variables_initializer,
        global_variables_initializer as initialize_all_variables,
        local_variables_initializer as initialize_local_variables,
        variables_initializer as initialize_variables, is_variable_initialized, local_variables,
        local_variables_initializer, model_variables, moving_average_variables,
        report_uninitialized_variables, scatter_add, scatter_div, scatter_max, scatter_min,
        scatter_mul, scatter_nd_add, scatter_nd_sub, scatter_nd_update, scatter_sub,
        scatter_update, trainable_variables, variables_initializer)
    from minitf.v2.config import (get_logger)
    from minitf.v2.function import (function)
    from minitf.v2.io.features import (FixedLenFeature, FixedLenSequenceFeature, VarLenFeature,
        parse_example, parse_single_example, parse_single_sequence_example)
    from minitf.v2.math import (ceil, erf, erfc, expm1, floordiv, floormod, is_finite, is_inf,
        is_nan, lgamma, log, log1p, logical_xor, mod, reciprocal, rsqrt, squared_difference)
    from minitf.v2.module import (Module)
    from minitf.v2.scopes import (get_current_name_scope, inside_function)
    from tensorboardX.proto.event_pb2 import (Event)
    from tensorboardX.proto.summary_pb2 import (HistogramProto, Summary)
    app = contrib = distributions = div_no_nan = examples = flags = floor_div = gfile = ...
    logging = python = python_io = ...

    class layers:
        from minitf.keras.calling import (InputSpec)
        from minitf.v1.scoped_layers import (AveragePooling1D, AveragePooling2D,
            BatchNormalization, Conv1D, Conv2D, Conv2DTranspose, Dense, Dropout, Flatten, Layer,
            MaxPooling1D, MaxPooling2D, SeparableConv2D, average_pooling1d, average_pooling2d,
            batch_normalization, conv1d, conv2d, conv2d_transpose, dense, dropout, flatten,
            max_pooling1d, max_pooling2d, separable_conv2d)

    class losses:
        from minitf.v1.weighted_losses import (Reduction, absolute_difference, add_loss,
            compute_weighted_loss, cosine_distance, get_losses, get_regularization_loss,
            get_regularization_losses, get_total_loss, hinge_loss, huber_loss, log_loss,
            mean_squared_error, sigmoid_cross_entropy, softmax_cross_entropy,
            sparse_softmax_cross_entropy)

    class metrics:
        from minitf.v1.streaming_metrics import (accuracy, auc, false_negatives,
            false_positives, mean, mean_absolute_error, mean_relative_error, mean_squared_error,
            mean_tensor, percentage_below, precision, precision_at_thresholds, recall,
            recall_at_thresholds, root_mean_squared_error, true_negatives, true_positives)

    class nn:
        from minitf import (sigmoid, tanh)
        from minitf.ops.array.sorting import (in_top_k, top_k)
        from minitf.ops.math.statistics import (moments, weighted_moments, zero_fraction)
        from minitf.ops.nn.activations import (crelu, elu, gelu, leaky_relu, relu, relu6, selu,
            silu, softplus, softsign, silu as swish)
        from minitf.ops.nn.convolution import (conv1d, conv1d_transpose, conv2d,
            conv2d_transpose)
        from minitf.ops.nn.layer_parts import (batch_normalization, bias_add,
            compute_average_loss, embedding_lookup, l2_loss, l2_normalize,
            local_response_normalization, log_poisson_loss, local_response_normalization as lrn,
            sigmoid_cross_entropy_with_logits, weighted_cross_entropy_with_logits)
        from minitf.ops.nn.other_convolutions import (atrous_conv2d, atrous_conv2d_transpose,
            avg_pool3d, conv3d, convolution, depth_to_space, depthwise_conv2d, max_pool3d, pool,
            separable_conv2d, space_to_depth)
        from minitf.ops.nn.pooling import (avg_pool, avg_pool1d, avg_pool2d,
            avg_pool as avg_pool_v2, max_pool, max_pool1d, max_pool2d, max_pool as max_pool_v2)
        from minitf.ops.nn.sampled_losses import (log_uniform_candidate_sampler, nce_loss,
            sampled_softmax_loss, uniform_candidate_sampler)
        from minitf.ops.nn.softmax import (log_softmax, softmax,
            softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits_v2,
            sparse_softmax_cross_entropy_with_logits)
        from minitf.ops.sparse.arithmetic import (embedding_lookup_sparse,
            safe_embedding_lookup_sparse)
        from minitf.v1.nn_ops import (batch_norm_with_global_normalization, dropout,
            fused_batch_norm, relu_layer, softmax_cross_entropy_with_logits, xw_plus_b)
        from minitf.v1.rnn import (bidirectional_dynamic_rnn, dynamic_rnn,
            static_bidirectional_rnn, static_rnn)
        rnn_cell = ...

    class summary:
        from minitf.v1.summary_ops import (FileWriter, histogram, image, merge, merge_all,
            scalar, text)
        from tensorboardX.proto.summary_pb2 import (Summary)

    class train:
        from minitf.v1.queues.producers import (batch, batch_join, input_producer, limit_epochs,
            match_filenames_once, range_input_producer, shuffle_batch, shuffle_batch_join,
            slice_input_producer, string_input_producer)
        from minitf.v1.queues.runners import (Coordinator, QueueRunner, add_queue_runner,
            start_queue_runners)
        from minitf.v1.saver import (Saver, SaverDef, export_meta_graph, import_meta_graph)
        from minitf.v1.schedules import (ExponentialMovingAverage, cosine_decay,
            cosine_decay_restarts, create_global_step, exponential_decay, get_global_step,
            get_or_create_global_step, global_step, inverse_time_decay, natural_exp_decay,
            piecewise_constant, piecewise_constant as piecewise_constant_decay,
            polynomial_decay)
        from minitf.v1.train_optimizers import (AdadeltaOptimizer, AdagradOptimizer,
            AdamOptimizer, FtrlOptimizer, GradientDescentOptimizer, MomentumOptimizer,
            Optimizer, RMSPropOptimizer)
        from minitf.v2.train.checkpoint import (Checkpoint, CheckpointManager)
        from minitf.v2.train.folder import (checkpoint_exists, get_checkpoint_state,
            latest_checkpoint, remove_checkpoint, update_checkpoint_state)
        from minitf.v2.train.values import (CheckpointReader as NewCheckpointReader,
            list_variables, load_checkpoint, load_variable)
        BytesList = Example = Feature = FeatureList = FeatureLists = Features = FloatList = ...
        Int64List = SequenceExample = queue_runner = ...
