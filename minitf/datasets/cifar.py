"""What CIFAR-10 and CIFAR-100 (Krizhevsky) share: a tar file of pickled batches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..v2 import downloads
from .archives import parsing, read_pickle
from .arrays import MAX_BYTES, Examples, TrainAndTest, labelled_images


@dataclass(frozen=True)
class Cifar:
    remote_name: str
    checksum: str
    folder: str  # The one inside the archive.
    train_batches: Sequence[str]
    test_batch: str

    def load(self, label_key: bytes, classes: int) -> TrainAndTest:
        """Read whatever Keras 3, Keras 2 or the user left in the cache, or else download."""

        def read(source: Path) -> TrainAndTest:
            def examples(names: Sequence[str]) -> Examples:
                batches = [read_pickle(files[name]) for name in names]
                planes = np.concatenate([batch[b"data"] for batch in batches])
                images = np.ascontiguousarray(planes.reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1))
                labels = np.concatenate([batch[label_key] for batch in batches])
                labelled_images(source, images, labels, (32, 32, 3), classes)
                return images, labels[:, np.newaxis]

            with parsing(source):
                files = self._files(source)
                return examples(self.train_batches), examples([self.test_batch])

        for name in (f"{self.folder}-target/{self.folder}", self.folder, self.remote_name):
            if downloads.cached_path(name).exists():
                return read(downloads.cached_path(name))
        archive = downloads.cached_path(f"{self.folder}-target_archive")
        return downloads.read_or_download(archive, read, self.remote_name, self.checksum)

    def _files(self, source: Path) -> Mapping[str, bytes]:
        import tarfile

        names = {*self.train_batches, self.test_batch}
        if source.is_dir():
            return {name: (source / name).read_bytes() for name in names}
        files = {}
        with tarfile.open(source) as archive:
            for member in archive:
                name = member.name.removeprefix(f"{self.folder}/")
                if member.size > MAX_BYTES:
                    raise ValueError(f"{name} is over the limit of {MAX_BYTES} bytes")
                if name in names and (file := archive.extractfile(member)):
                    files[name] = file.read()
        if missing := sorted(names - files.keys()):
            raise ValueError(f"it lacks {', '.join(missing)}")
        return files
