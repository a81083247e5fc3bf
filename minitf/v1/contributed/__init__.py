"""The much-used parts of `tf.contrib`. v1/names.py gives them their public paths."""
