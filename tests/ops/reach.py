"""A pytest plugin: a run of the whole suite fails if some op was never applied.

Most ops are reached by their records. One with state or effects needs a test of its own.
"""

import importlib
import pkgutil

import pytest

unreached = set()


def _watch(op, rule):
    """An op that is only ever put on a tape is reached through its gradient rule."""
    original = getattr(op, rule)

    def first_use(*arguments, **attrs):
        unreached.discard(op.name)
        setattr(op, rule, original)
        return original(*arguments, **attrs)

    if original is not None:
        setattr(op, rule, first_use)
    unreached.add(op.name)


def pytest_sessionstart(session):
    config = session.config
    is_whole = config.args_source == pytest.Config.ArgsSource.TESTPATHS
    filters = "keyword", "markexpr", "deselect", "ignore", "lf", "collectonly"
    if not is_whole or any(getattr(config.option, name, None) for name in filters):
        return
    import minitf
    from minitf.compiler.ir import OPS

    for module in pkgutil.walk_packages(minitf.__path__, "minitf."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    for op in OPS.values():
        _watch(op, "infer")
        _watch(op, "gradient")


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    """Under pytest-xdist, an op is reached if any worker reached it."""
    unreached.intersection_update(node.workeroutput["unreached"])


def pytest_sessionfinish(session, exitstatus):
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["unreached"] = sorted(unreached)
    elif unreached and exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter):
    if unreached:
        terminalreporter.write_line(f"No test applied the ops {sorted(unreached)}", red=True)
