"""An event file: the records in a log folder that TensorBoard shows."""

import os
import secrets
import threading
import time
import weakref
from pathlib import Path
from typing import Any

from ...base.errors import UnimplementedError
from ...ops.summary.encoding import library, protos


class EventFile:
    """Each event reaches the file at once, so a program that dies has lost none."""

    def __init__(self, logdir: str | os.PathLike[str], suffix: str | None = None) -> None:
        if "://" in os.fsdecode(logdir):
            raise UnimplementedError(f"Summaries go to a local folder, which {logdir} is not")
        make_records = library("tensorboardX").RecordWriter
        folder = Path(logdir).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        # TensorBoard reads a folder's files in the order of their names.
        name = f"events.out.tfevents.{time.time():.6f}.{secrets.token_hex(4)}{suffix or ''}"
        self._records, self._lock = make_records(str(folder / name)), threading.Lock()
        self.close = weakref.finalize(self, self._records.close)
        self.add(file_version="brain.Event:2")

    def add(self, step: Any = None, summary: bytes | None = None, **fields: Any) -> None:
        event = protos("event").Event(wall_time=time.time(), step=int(step or 0), **fields)
        if summary is not None:
            event.summary.ParseFromString(summary)
        with self._lock:
            if not self.close.alive:
                raise RuntimeError("This summary writer is already closed")
            self._records.write(event.SerializeToString())
            # The library's own flush also waits for the disk, as long as many training steps.
            self._records._writer.flush()
