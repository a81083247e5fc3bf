"""`tf.train.Checkpoint` saves and restores objects; its manager keeps the newest few files."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ...base import dtypes, nest
from ...core.context import context
from ...core.variable import Variable
from ..module import Trackable
from . import folder, format
from .format import Prefix
from .objects import COUNTER, VALUE, survey
from .restoration import Restoration
from .values import assign_all, holder

LAYER_SEED = "generator/state"


def _refuse_tracing() -> None:
    if context.graph is not None and context.graph.is_function:
        raise RuntimeError("A checkpoint cannot be saved or restored inside a tf.function")


class Checkpoint(Trackable):
    """Saves and restores the variables under some objects, each given by a keyword.

    >>> import tempfile
    >>> w = tf.Variable(1.0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = tf.train.Checkpoint(w=w).save(folder + "/run")
    ...     _ = w.assign(5.0)
    ...     _ = tf.train.Checkpoint(w=w).restore(path)
    >>> float(w)
    1.0
    """

    def __init__(self, root: Trackable | None = None, **named: Any) -> None:
        for name, part in {**named, **({} if root is None else {"root": root})}.items():
            if not isinstance(part, Variable | Trackable) and not nest.is_nested(part):
                raise ValueError(
                    f"A checkpoint cannot save `{name}`, which is {part!r:.60}. It takes "
                    "variables, modules, layers, models, optimizers, iterators, and lists and "
                    "dicts of them."
                )
        if not isinstance(root, Trackable | None):
            raise ValueError("A checkpoint's root is an object. Give anything else a keyword.")
        self.root = root
        vars(self).update(named)

    @property
    def save_counter(self) -> Variable:
        """How many times `save` has been called, which numbers the files."""
        if COUNTER not in vars(self):
            with context.using(graph=None):
                vars(self)[COUNTER] = Variable(0, False, name=COUNTER, dtype=dtypes.int64)
            self.note_growth()
        return vars(self)[COUNTER]

    def checkpoint_children(self) -> dict[str, Any]:
        """The objects that were given by keyword, and the parts of the root."""
        own = {name: part for name, part in vars(self).items() if name != "root"}
        return own if self.root is None else {**self.root.checkpoint_children(), **own}

    def checkpoint_slots(self) -> Any:
        """The root's slots, if it is an optimizer."""
        return () if self.root is None else self.root.checkpoint_slots()

    def write(self, file_prefix: Prefix, options: Any = None, session: Any = None) -> str:
        """Save under exactly this name, and leave the folder's list alone."""
        _refuse_tracing()
        variables, objects = survey(self)
        arrays = {name: holder(variable, session).now() for name, variable in variables.items()}
        format.write(file_prefix, arrays, objects)
        return os.fsdecode(file_prefix)

    def save(self, file_prefix: Prefix, options: Any = None, session: Any = None) -> str:
        """Save with the next number after the name, and list the file as its folder's newest."""
        path = self._write_numbered(file_prefix, None, session)
        folder.update_checkpoint_state(os.path.dirname(path), path)
        return path

    def _write_numbered(self, prefix: Prefix, number: Any, session: Any = None) -> str:
        _refuse_tracing()
        counter = self.save_counter
        before = counter.now()
        assign_all(prefix, [(counter, COUNTER, np.asarray(before + 1))])
        if isinstance(number, Variable):
            number = holder(number, session).now()
        try:
            number = before + 1 if number is None else number
            return self.write(f"{os.fsdecode(prefix)}-{int(number)}", session=session)
        except BaseException:
            counter.array = before
            raise

    def read(self, save_path: Prefix | None, options: Any = None) -> Status:
        """Restore what `write` saved, here or in TensorFlow. None restores nothing."""
        _refuse_tracing()
        if save_path is None:  # as from latest_checkpoint, on the first run
            return Status(self, None)
        contents = format.read(save_path)
        if not contents.objects:
            raise ValueError(f"{save_path} was written by a Saver, so it is for a Saver to restore")
        restoration = Restoration(save_path, contents)
        restoration.start(self)
        return Status(self, restoration)

    def restore(self, save_path: Prefix | None, options: Any = None) -> Status:
        """As `read`, and later saves go on counting from the restored one."""
        status = self.read(save_path)
        if status._restoration and COUNTER + VALUE in status._restoration.unused:
            _ = self.save_counter
        return status


class Status:
    """How a restore has gone so far. Variables that are made later may still take values."""

    def __init__(self, root: Checkpoint, restoration: Restoration | None) -> None:
        self._root, self._restoration = root, restoration

    def _done(self) -> Restoration:
        if self._restoration is None:
            raise AssertionError("No checkpoint was given (save_path=None), so nothing is restored")
        return self._restoration

    def assert_consumed(self) -> Self:
        """Raise unless every saved value and every variable has found its match."""
        if unused := sorted(self._done().unused):
            raise AssertionError(
                f"Nothing here took these values of {self._done().prefix}: {unused}"
            )
        return self.assert_existing_objects_matched()

    def assert_existing_objects_matched(self) -> Self:
        """Raise unless every variable that exists so far has been restored."""
        variables, done = survey(self._root)[0], self._done()
        variables.pop(COUNTER + VALUE, None)
        if done.by_tensorflow:  # which does not save the state of a layer's random numbers
            variables = {k: x for k, x in variables.items() if not k.endswith(LAYER_SEED + VALUE)}
        if missing := [name for name, x in variables.items() if id(x) not in done.restored]:
            raise AssertionError(f"{done.prefix} has no value for {missing}")
        return self

    def assert_nontrivial_match(self) -> Self:
        """Raise unless some variable other than the save counter has been restored."""
        if all(x is vars(self._root).get(COUNTER) for x in self._done().restored.values()):
            raise AssertionError(f"No variable was restored from {self._done().prefix}")
        return self

    def expect_partial(self) -> Self:
        """Say that saved values may go unused, so that no warning names them."""
        if self._restoration is not None:
            self._restoration.report.detach()
        return self

    def run_restore_ops(self, session: Any = None) -> None:
        """For 1.x programs. The values went into the default session as they were read."""
        if session not in (None, *context.sessions[-1:]):
            raise ValueError("A Checkpoint restores into the default session, and no other")

    def initialize_or_restore(self, session: Any = None) -> None:
        """For 1.x programs: initialize the variables that the checkpoint had no value for."""
        self.run_restore_ops(session)
        for variable in survey(self._root)[0].values():
            if holder(variable).array is None:
                context.sessions[-1].run(variable.initializer)


class CheckpointManager:
    """Saves a checkpoint under rising numbers in a folder, and keeps the newest `max_to_keep`."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        directory: Prefix,
        max_to_keep: int | None,
        keep_checkpoint_every_n_hours: float | None = None,
        checkpoint_name: str = "ckpt",
        step_counter: Variable | None = None,
        checkpoint_interval: int | None = None,
        init_fn: Callable[[], None] | None = None,
    ) -> None:
        if max_to_keep is not None and max_to_keep <= 0:
            raise ValueError(f"max_to_keep must be positive, or None for all, not {max_to_keep}")
        if checkpoint_interval is not None and step_counter is None:
            raise ValueError("A checkpoint_interval needs a step_counter")
        self.checkpoint, self.directory = checkpoint, os.fsdecode(directory)
        self.checkpoint_interval, self._step_counter = checkpoint_interval, step_counter
        self._prefix, self._init_fn = os.path.join(self.directory, checkpoint_name), init_fn
        self._step_of_latest: int | None = None
        self._rotation = folder.Rotation(max_to_keep, keep_checkpoint_every_n_hours)
        state = folder.get_checkpoint_state(self.directory)
        self.latest_checkpoint = state.model_checkpoint_path if state else None
        self._rotation.paths = state.all_model_checkpoint_paths if state else []

    @property
    def checkpoints(self) -> list[str]:
        """The names of the checkpoints that are kept, oldest first."""
        return list(self._rotation.paths)

    def _step(self) -> int | None:
        return None if self._step_counter is None else int(holder(self._step_counter).now())

    def save(
        self, checkpoint_number: Any = None, check_interval: bool = True, options: Any = None
    ) -> str | None:
        """Save and return the name; or return None, if `checkpoint_interval` has not passed."""
        step, latest = self._step(), self._step_of_latest
        if self.checkpoint_interval is not None and step is not None and latest is not None:
            is_early = check_interval and step < latest + self.checkpoint_interval
            if is_early or step == latest:
                return None
        path = self.checkpoint._write_numbered(self._prefix, checkpoint_number)
        self._rotation.add(path)
        self.latest_checkpoint, self._step_of_latest = path, step
        return path

    def restore_or_initialize(self) -> str | None:
        """Restore the newest checkpoint and return its name, or else call `init_fn`."""
        if self.latest_checkpoint is not None:
            self.checkpoint.restore(self.latest_checkpoint)
            self._step_of_latest = self._step()
        elif self._init_fn is not None:
            self._init_fn()
        return self.latest_checkpoint
