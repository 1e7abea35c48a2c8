"""Writes an ONNX model with only some of its nodes: cut_model.py MODEL OUT [INDEX,INDEX...]

A dropped node's output is replaced by an earlier tensor of the same type, so that the model keeps
its inputs and outputs. If there is no such tensor, the model gets a new input or output there.
Constants count as weights, not as nodes. This file must run on Python 3.6.
"""

import sys
from typing import Any, Dict, Iterator, List, Optional, Set

import onnx


def nodes_within(node: Any) -> Iterator[Any]:
    """Yield a node and the nodes in its branches and loop bodies, which may read outer tensors."""
    yield node
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from nodes_within(inner)


def inputs_of(node: Any) -> List[str]:
    return [name for inner in nodes_within(node) for name in inner.input if name]


def rename(node: Any, names: Dict[str, str]) -> None:
    for inner in nodes_within(node):
        inner.input[:] = [names.get(name, name) for name in inner.input]
        inner.output[:] = [names.get(name, name) for name in inner.output]


def replace_all(field: Any, items: List[Any]) -> None:
    del field[:]
    field.extend(items)


class GraphPruner:
    def __init__(self, model: Any, kept: List[Any], dropped: List[Any]) -> None:
        self.graph, self.kept = model.graph, kept
        typed = onnx.shape_inference.infer_shapes(model).graph
        self.values = {one.name: one for one in [*typed.value_info, *typed.input, *typed.output]}
        self.removed = {name: node for node in dropped for name in node.output}
        self.weights = {one.name for one in self.graph.initializer}
        inputs = [one.name for one in self.graph.input if one.name not in self.weights]
        self.available = [*inputs, *(name for node in kept for name in node.output)]

    def substitute(self, name: str) -> Optional[str]:
        """Return the latest remaining tensor of the same type from which `name` was computed."""
        ancestors: Set[str] = set()
        waiting = [name]
        while waiting:
            tensor = waiting.pop()
            if tensor in self.removed and tensor not in ancestors:
                waiting += inputs_of(self.removed[tensor])
            ancestors.add(tensor)
        known = [one for one in self.available if one in ancestors and one in self.values]
        same_type = [one for one in known if self.values[one].type == self.values[name].type]
        return same_type[-1] if same_type else None

    def reconnect_inputs(self) -> List[Any]:
        """Feed kept nodes with substitutes for removed tensors, and return any new graph inputs."""
        missing = sorted(
            {name for node in self.kept for name in inputs_of(node) if name in self.removed}
        )
        substitutes = {name: self.substitute(name) for name in missing}
        for node in self.kept:
            rename(node, {name: other for name, other in substitutes.items() if other})
        return [self.values[name] for name in missing if not substitutes[name]]

    def reconnect_outputs(self) -> List[Any]:
        """Return the graph outputs that kept nodes can produce, or else the last node's."""
        outputs = []
        for output in self.graph.output:
            produced = {name for node in self.kept for name in node.output}
            other = self.substitute(output.name) if output.name in self.removed else output.name
            if other and other in produced - (
                {one.name for one in self.graph.output} - {output.name}
            ):
                for node in self.kept:
                    rename(node, {other: output.name})
                outputs.append(output)
        return outputs or [self.values[self.kept[-1].output[0]]]

    def apply(self, constants: List[Any]) -> None:
        graph, new_inputs, outputs = self.graph, self.reconnect_inputs(), self.reconnect_outputs()
        used, nodes = {one.name for one in outputs}, []
        for node in reversed([*constants, *self.kept]):
            if used.intersection(node.output):
                nodes.append(node)
                used.update(inputs_of(node))
        new_inputs = [one for one in new_inputs if one.name in used]
        retained = set() if new_inputs else {one.name for one in graph.input} - self.weights
        replace_all(graph.input, [v for v in graph.input if v.name in used | retained] + new_inputs)
        replace_all(graph.initializer, [one for one in graph.initializer if one.name in used])
        replace_all(graph.node, nodes[::-1])
        replace_all(graph.output, outputs)
        replace_all(graph.value_info, [])


def main(source: str, target: str, indices: str = "") -> None:
    model = onnx.load(source)
    constants = [node for node in model.graph.node if node.op_type == "Constant"]
    nodes = [node for node in model.graph.node if node.op_type != "Constant"]
    if indices:
        wanted = set(map(int, indices.split(",")))
        kept = [node for index, node in enumerate(nodes) if index in wanted]
        dropped = [node for index, node in enumerate(nodes) if index not in wanted]
        GraphPruner(model, kept, dropped).apply(constants)
        onnx.checker.check_model(model)
        onnx.save(model, target)
    print("nodes:", sum(node.op_type != "Constant" for node in model.graph.node))


if __name__ == "__main__":
    main(*sys.argv[1:])
