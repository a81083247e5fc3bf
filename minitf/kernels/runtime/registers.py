"""Numba's last step, from typed statements to LLVM's instructions, for loops over numbers.

Numba gives each variable a place in memory and each `range` three records, and leaves it to LLVM
to clear them away. That is over half of what it emits, and so of the time to compile a kernel.
Here every name has been given one assignment, and so is simply an LLVM value.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import analysis, cgutils, lowering
from numba.core import ir as numba_ir

WORD = ir.IntType(64)


class InRegisters(lowering.Lower):
    def init(self) -> None:
        self.values: dict[str, Any] = {}

    def loadvar(self, name: str) -> Any:
        return self.values[name]

    def lower_function_body(self) -> ir.Block:
        builder = self.builder
        entry = builder.block
        self.pre_lower()
        self.blkmap = {label: self.function.append_basic_block() for label in self.blocks}
        ends, merges = {}, []
        for label in analysis.compute_cfg_from_blocks(self.func_ir.blocks).topo_order():
            builder.position_at_end(self.blkmap[label])
            for line in self.blocks[label].body:
                self.loc = line.loc
                if not isinstance(line, numba_ir.Assign):
                    self.lower_inst(line)
                    continue
                kind = self.typeof(line.target.name)
                if getattr(line.value, "op", None) == "phi":
                    value = builder.phi(self.context.get_value_type(kind))
                    merges.append((value, kind, line.value))
                else:
                    value = self.lower_assign(kind, line)
                self.values[line.target.name] = value
            ends[label] = builder.block
        for phi, kind, merge in merges:
            for x, label in zip(merge.incoming_values, merge.incoming_blocks):
                with builder.goto_block(ends[label]):
                    is_set = x is not numba_ir.UNDEFINED
                    phi.add_incoming(
                        self._cast_var(x, kind) if is_set else phi.type(None), ends[label]
                    )
        return entry

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        """A loop over a range is a counter. It and the pair that it gives are held as tuples."""
        builder, op = self.builder, expression.op
        if op == "call" and kind == types.range_state64_type:
            bounds = [self._cast_var(x, types.int64) for x in expression.args]
            bounds = [WORD(0)] * (len(bounds) == 1) + bounds + [WORD(1)] * (len(bounds) < 3)
            return cgutils.make_anonymous_struct(builder, bounds)
        if op == "getiter" and self.typeof(expression.value.name) == types.range_state64_type:
            start, stop, step = cgutils.unpack_tuple(builder, self.values[expression.value.name])
            with builder.goto_entry_block():
                counter = builder.alloca(WORD)
            builder.store(start, counter)
            return counter, stop, step
        is_turn = op in ("iternext", "pair_first", "pair_second")
        if not is_turn or type(given := self.values[expression.value.name]) is not tuple:
            return super().lower_expr(kind, expression)
        if op != "iternext":
            return given[op == "pair_second"]
        counter, stop, step = given
        now = builder.load(counter)
        builder.store(builder.add(now, step, flags=["nsw"]), counter)
        below, above = (builder.icmp_signed(symbol, now, stop) for symbol in "<>")
        return now, builder.select(builder.icmp_signed(">", step, WORD(0)), below, above)

    def lower_assign(self, kind: Any, line: Any) -> Any:
        source = line.value
        if isinstance(source, numba_ir.Var) and self.typeof(source.name) == kind:
            return self.values[source.name]
        return super().lower_assign(kind, line)
