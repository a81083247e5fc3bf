"""The cache and the downloader, against a server on the loopback address."""

import hashlib
import io
import json
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np
import pytest

from minitf.datasets import DamagedFileError, DownloadError, get_file, mnist
from minitf.keras import Input, applications, layers
from minitf.v2 import downloads

IMAGES = np.arange(3 * 784).reshape(3, 28, 28).astype(np.uint8)
LABELS = np.array([7, 2, 1], np.uint8)


def mnist_bytes(**changes):
    arrays = {"x_train": IMAGES, "y_train": LABELS, "x_test": IMAGES, "y_test": LABELS} | changes
    file = io.BytesIO()
    np.savez(file, **{name: array for name, array in arrays.items() if array is not None})
    return file.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path[1:])
        if body is None:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.withheld_bytes))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    (tmp_path / "datasets").mkdir()
    return tmp_path / "datasets"


@pytest.fixture(autouse=True)
def server(folder, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.withheld_bytes = {}, [], 0
        server.url = f"http://127.0.0.1:{server.server_port}/"
        monkeypatch.setattr(downloads, "ORIGIN", server.url)
        monkeypatch.setattr(applications.building, "ORIGIN", server.url)
        monkeypatch.setattr(applications.imagenet_utils, "CLASS_INDEX", server.url + "index.json")
        monkeypatch.setattr(mnist, "SHA256", hashlib.sha256(mnist_bytes()).hexdigest())
        monkeypatch.delenv("MINITF_OFFLINE", raising=False)
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=(0.005,)).start()
        yield server
        server.shutdown()


def test_the_cache_is_keras_own(monkeypatch):
    monkeypatch.delenv("KERAS_HOME")
    assert downloads.cached_path("mnist.npz") == Path.home() / ".keras/datasets/mnist.npz"


def test_mnist_is_downloaded_once(server, folder):
    server.files["mnist.npz"] = mnist_bytes()
    for _ in range(2):
        (x_train, _), (_, y_test) = mnist.load_data()
        assert np.array_equal(x_train, IMAGES) and np.array_equal(y_test, LABELS)
    assert server.requests == ["/mnist.npz"]
    assert [path.name for path in folder.iterdir()] == ["mnist.npz"]
    assert x_train.flags.writeable


def test_a_well_formed_file_needs_no_checksum(server, folder):
    (folder / "mnist.npz").write_bytes(mnist_bytes(y_test=LABELS + 1))
    assert mnist.load_data()[1][1].tolist() == [8, 3, 2]
    assert not server.requests


@pytest.mark.parametrize(
    "body, withheld, cause",
    [(None, 0, "404"), (b"other data", 0, "checksum"), (b"half", 4, "after 4 of 8 bytes")],
)
def test_a_broken_download_leaves_nothing(server, folder, body, withheld, cause):
    server.files["mnist.npz"], server.withheld_bytes = body, withheld
    with pytest.raises(DownloadError, match=cause) as error:
        mnist.load_data()
    assert f"put it in {folder} as mnist.npz" in str(error.value)
    assert not list(folder.iterdir())


def test_ctrl_c_in_a_download_leaves_nothing(server, folder, monkeypatch):
    def interrupt(source, file):
        file.write(source.read(10))
        raise KeyboardInterrupt

    server.files["mnist.npz"] = mnist_bytes()
    monkeypatch.setattr(downloads.shutil, "copyfileobj", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mnist.load_data()
    assert not list(folder.iterdir())


def test_offline_asks_no_server(server, monkeypatch):
    monkeypatch.setenv("MINITF_OFFLINE", "1")
    with pytest.raises(DownloadError, match="MINITF_OFFLINE"):
        mnist.load_data()
    assert not server.requests


@pytest.mark.parametrize(
    "contents, cause",
    [
        (b"", "not a zip file"),
        (mnist_bytes()[:-100], "not a zip file"),
        (mnist_bytes(y_test=None), "no array named y_test"),
        (mnist_bytes(x_train=IMAGES / 255), "images are float64"),
        (mnist_bytes(x_train=IMAGES.reshape(3, 784)), r"uint8 \(3, 784\)"),
        (mnist_bytes(y_train=LABELS[:2]), r"3 images have uint8 labels of shape \(2,\)"),
        (mnist_bytes(y_train=LABELS + 3), "labels run from 4 to 10"),
    ],
    ids=range(7),
)
def test_a_damaged_file_stays_until_a_good_one_arrives(server, folder, contents, cause):
    (folder / "mnist.npz").write_bytes(contents)
    with pytest.raises(DownloadError, match=cause):
        mnist.load_data()
    assert (folder / "mnist.npz").read_bytes() == contents
    server.files["mnist.npz"] = mnist_bytes()
    assert np.array_equal(mnist.load_data()[0][0], IMAGES)


def test_a_file_outside_the_cache_is_never_replaced(server, tmp_path_factory):
    server.files["mnist.npz"] = mnist_bytes()
    own = tmp_path_factory.mktemp("work") / "digits.npz"
    own.write_bytes(b"my own")
    with pytest.raises(DamagedFileError, match="digits.npz"):
        mnist.load_data(own)
    assert own.read_bytes() == b"my own"


def test_get_file_fetches_again_only_when_it_must(server, folder):
    server.files["a.txt"] = b"old"
    assert get_file(origin=server.url + "a.txt") == str(folder / "a.txt")
    server.files["a.txt"] = b"new"
    assert Path(get_file("a.txt", server.url + "a.txt")).read_bytes() == b"old"
    path = get_file("a.txt", server.url + "a.txt", file_hash=hashlib.md5(b"new").hexdigest())
    assert Path(path).read_bytes() == b"new"
    get_file("a.txt", server.url + "a.txt", force_download=True)
    assert len(server.requests) == 3


def tar_bytes(name):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return file.getvalue()


def test_get_file_unpacks_where_keras_does(server, folder):
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w") as archive:
        archive.writestr("words/a.txt", "hello")
    server.files.update({"w.zip": zipped.getvalue(), "p.tgz": tar_bytes("rose.jpg")})
    assert get_file("w.zip", server.url + "w.zip", extract=True) == str(folder / "w_extracted")
    assert (folder / "w_extracted/words/a.txt").read_text() == "hello"
    assert get_file("photos", server.url + "p.tgz", untar=True) == str(folder / "photos")
    assert (folder / "photos/rose.jpg").exists()


@pytest.mark.parametrize("body", [tar_bytes("../outside"), b"no archive"], ids=["escape", "text"])
def test_a_bad_archive_unpacks_nothing(server, folder, body):
    server.files["p.tgz"] = body
    with pytest.raises(DamagedFileError):
        get_file("p.tgz", server.url + "p.tgz", extract=True)
    assert [path.name for path in folder.iterdir()] == ["p.tgz"]


def test_an_applications_weights_are_fetched_once_or_read_from_a_path(server, tmp_path):
    options = {"input_shape": (96, 96, 3), "alpha": 0.35, "include_top": False}
    trained = applications.MobileNetV2(weights=None, **options)
    trained.save_weights(path := tmp_path / "trained.h5")
    name = "mobilenet_v2/mobilenet_v2_weights_tf_dim_ordering_tf_kernels_0.35_96_no_top.h5"
    server.files[name] = path.read_bytes()
    images = layers.Rescaling(2)(first := Input((96, 96, 3)))
    for source in {}, {"input_tensor": images}, {"weights": path}:
        model = applications.MobileNetV2(**options, **source)
        assert all(map(np.array_equal, model.get_weights(), trained.get_weights()))
        assert (model.input is first) == ("input_tensor" in source)
    assert server.requests == ["/" + name]


def test_weights_with_the_wrong_checksum_are_not_used(server):
    server.files["vgg16/vgg16_weights_tf_dim_ordering_tf_kernels_notop.h5"] = b"something else"
    with pytest.raises(DownloadError, match="checksum"):
        applications.VGG16(include_top=False)


def test_predictions_are_decoded_best_first(server, monkeypatch):
    index = json.dumps({n: [f"n{n}", f"class {n}"] for n in range(1000)}).encode()
    server.files["index.json"] = index
    checksum = hashlib.md5(index).hexdigest()
    monkeypatch.setattr(applications.imagenet_utils, "CLASS_INDEX_MD5", checksum)
    scores = np.eye(1000)[[7]] + np.eye(1000)[[3]] / 2
    decoded = applications.resnet50.decode_predictions(scores, top=2)
    assert decoded == [[("n7", "class 7", 1), ("n3", "class 3", 0.5)]]
