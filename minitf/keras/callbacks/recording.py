"""The callbacks that write the logs down."""

import csv
import os
import warnings
from typing import Any

import numpy as np

import minitf as tf

from .base import Callback


class CSVLogger(Callback):
    """Writes each epoch's logs as a row of a CSV file, which is on disk before the next epoch
    starts."""

    def __init__(self, filename: Any, separator: str = ",", append: bool = False) -> None:
        self.filename, self.separator, self.append = os.fspath(filename), separator, append
        self.keys: list[str] = []

    def on_train_begin(self, logs: Any = None) -> None:
        with open(self.filename, "a+" if self.append else "w+", encoding="utf-8") as file:
            file.seek(0)
            header = next(csv.reader(file, delimiter=self.separator), [])
        self.keys = header[1:]

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        with open(self.filename, "a", newline="", encoding="utf-8") as file:
            writer = csv.writer(file, delimiter=self.separator)
            if not self.keys:
                self.keys = sorted(logs)
                if not any(name.startswith("val_") for name in logs):  # they may come later
                    self.keys += [f"val_{name}" for name in self.keys]
                writer.writerow(["epoch", *self.keys])
            writer.writerow([epoch, *(np.asarray(logs.get(k, "NA")).tolist() for k in self.keys)])


class TensorBoard(Callback):
    """Writes scalars and the weights' histograms, to `train` and `validation` under `log_dir`."""

    def __init__(
        self,
        log_dir: Any = "logs",
        histogram_freq: int = 0,
        write_graph: bool = True,
        write_images: bool = False,
        write_steps_per_second: bool = False,
        update_freq: int | str = "epoch",
        profile_batch: Any = 0,
        embeddings_freq: int = 0,
        embeddings_metadata: Any = None,
    ) -> None:
        extras = {
            "write_images": write_images,
            "write_steps_per_second": write_steps_per_second,
            "profile_batch": profile_batch,
            "embeddings_freq": embeddings_freq,
        }
        if wanted := [name for name, value in extras.items() if value]:
            warnings.warn(f"minitf's TensorBoard writes nothing for {wanted}", stacklevel=2)
        self.log_dir, self.histogram_freq = os.fspath(log_dir), histogram_freq
        self.update_freq = 1 if update_freq == "batch" else update_freq
        self._writers: dict[str, Any] = {}
        self._batches = 0
        if update_freq != "epoch":
            vars(self)["on_batch_end"] = self._after_batch

    def _writing(self, run: str) -> Any:
        if run not in self._writers:
            self._writers[run] = tf.summary.create_file_writer(os.path.join(self.log_dir, run))
        return self._writers[run].as_default()

    def _write(self, prefix: str, logs: Any, step: int) -> None:
        for name, value in logs.items():
            with self._writing("validation" if name.startswith("val_") else "train"):
                tf.summary.scalar(prefix + name.removeprefix("val_"), np.mean(value), step=step)

    def _after_batch(self, batch: int, logs: Any = None) -> None:
        self._batches += 1
        if self._batches % int(self.update_freq) == 0:
            self._write("batch_", logs, self._batches)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        rate = getattr(self.model.optimizer, "learning_rate", None)
        self._write(
            "epoch_", logs if rate is None else {"learning_rate": float(rate), **logs}, epoch
        )
        if self.histogram_freq and epoch % self.histogram_freq == 0:
            with self._writing("train"):
                for layer in self.model.layers:
                    for weight in layer.weights:
                        name = weight.name.removesuffix(":0").removeprefix(f"{layer.name}/")
                        tf.summary.histogram(f"{layer.name}/{name}", weight, step=epoch)

    def on_train_end(self, logs: Any = None) -> None:
        while self._writers:
            self._writers.popitem()[1].close()
