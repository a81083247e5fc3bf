"""The protocol buffers in TensorFlow's files, and the checksum that guards them.

The layouts are declared here and handed to the `protobuf` library, which does all the coding.
"""

import functools
from typing import Any

from ...base import dtypes
from ...base.extras import extra

# A field is written "[repeated | map | oneof] type name number". A map's keys are strings.
MESSAGES = {
    "BytesList": "repeated bytes value 1",
    "FloatList": "repeated float value 1",
    "Int64List": "repeated int64 value 1",
    "Feature": """oneof BytesList bytes_list 1, oneof FloatList float_list 2,
        oneof Int64List int64_list 3""",
    "Features": "map Feature feature 1",
    "FeatureList": "repeated Feature feature 1",
    "FeatureLists": "map FeatureList feature_list 1",
    "Example": "Features features 1",
    "SequenceExample": "Features context 1, FeatureLists feature_lists 2",
    # Tensors
    "Dimension": "int64 size 1",
    "Shape": "repeated Dimension dim 2",
    "Tensor": """int32 dtype 1, Shape shape 2, bytes content 4, repeated float float32 5,
        repeated double float64 6, repeated int32 int32 7, repeated bytes string 8,
        repeated float complex64 9, repeated int64 int64 10, repeated bool bool 11,
        repeated double complex128 12, repeated int32 float16 13, repeated uint32 uint32 16,
        repeated uint64 uint64 17""",
    # Checkpoints
    "BundleHeader": "int32 shards 1, int32 is_big_endian 2",
    "BundleEntry": """int32 dtype 1, Shape shape 2, int32 shard 3, int64 offset 4, int64 size 5,
        fixed32 checksum 6, repeated bytes slices 7""",
    "Child": "int32 node 1, string name 2",
    "Attribute": "string name 1, string key 3",
    "Slot": "int32 variable 1, string name 2, int32 node 3",
    "Object": "repeated Child children 1, repeated Attribute attributes 2, repeated Slot slots 3",
    "ObjectGraph": "repeated Object nodes 1",
    # Many Examples, and many Features, read as one message: see examples.py
    "MergedEntry": "repeated bytes keys 1, repeated bytes values 2",
    "MergedFeatures": "MergedEntry entry 1",
    "MergedExample": "MergedFeatures features 1",
    "MergedFeature": "BytesList bytes_list 1, FloatList float_list 2, Int64List int64_list 3",
}
_DTYPE_NAMES = """1 float32 2 float64 3 int32 4 uint8 5 int16 6 int8 7 string 8 complex64 9 int64
    10 bool 17 uint16 18 complex128 19 float16 21 variant 22 uint32 23 uint64""".split()  # noqa: SIM905
DTYPES = dict(zip(map(int, _DTYPE_NAMES[::2]), map(dtypes.as_dtype, _DTYPE_NAMES[1::2])))


def _library(module: str) -> Any:
    return extra(f"google.protobuf.{module}", "records")


def _add_field(owner: Any, declaration: str) -> None:
    *labels, kind, name, number = declaration.split()
    field = owner.field.add(name=name, number=int(number))
    is_many = labels in (["repeated"], ["map"])
    field.label = field.LABEL_REPEATED if is_many else field.LABEL_OPTIONAL
    if labels == ["oneof"]:
        field.oneof_index = 0
        if not owner.oneof_decl:
            owner.oneof_decl.add(name="kind")
    if labels == ["map"]:
        entry = owner.nested_type.add(name=name.title().replace("_", "") + "Entry")
        entry.options.map_entry = True
        _add_field(entry, "string key 1")
        _add_field(entry, f"{kind} value 2")
        kind = f"{owner.name}.{entry.name}"
    if kind[0].isupper():
        field.type, field.type_name = field.TYPE_MESSAGE, f".tensorflow.{kind}"
    else:
        field.type = getattr(field, f"TYPE_{kind.upper()}")


@functools.cache
def _classes() -> dict[str, Any]:
    describe = _library("descriptor_pb2").FileDescriptorProto
    file = describe(name="minitf.proto", package="tensorflow", syntax="proto3")
    for name, fields in MESSAGES.items():
        owner = file.message_type.add(name=name)
        for declaration in fields.split(","):
            _add_field(owner, declaration)
    pool = _library("descriptor_pool").DescriptorPool()  # apart, as TensorBoard has the same names
    return _library("message_factory").GetMessages([file], pool)


@functools.cache
def message(name: str) -> Any:
    """The class of one of the `MESSAGES`."""
    kind = _classes()[f"tensorflow.{name}"]
    kind.__module__, kind.__doc__ = __name__, f"A protocol buffer with the fields: {MESSAGES[name]}"
    return kind


def __getattr__(name: str) -> Any:
    """The classes are this module's attributes, which is where pickle looks for them."""
    if name not in MESSAGES:
        raise AttributeError(name)
    return message(name)


def parsed(name: str, data: bytes) -> Any:
    """The message that these bytes hold, or a ValueError."""
    try:
        return message(name).FromString(data)
    except _library("message").DecodeError:
        raise ValueError(f"{data!r:.60} is not a serialized {name}") from None


def checksum(data: Any) -> int:
    """CRC-32C, rotated and offset, as TensorFlow stores it in records and checkpoints."""
    crc = extra("crc32c", "records").crc32c(data)
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF
