"""What any correct kernel satisfies, with no word from its author on what it computes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ascendlint.checks.data.blocks import used_alike
from ascendlint.checks.data.faults import Fault
from ascendlint.checks.data.folds import Edges
from ascendlint.checks.data.picture import draw, tile_of
from ascendlint.checks.data.results import (
    FOLD_NOUNS,
    Results,
    Stored,
    element,
    elements,
    extents_of,
    store_at,
)
from ascendlint.events.registers import BLOCK_BYTES
from ascendlint.lanes import formats, numbers
from ascendlint.lanes.graph import ABSENT, DATA, DIRTY, SIGNED, Batch, Leaf, nodes_of
from ascendlint.lanes.memory import Tensor, Watcher
from ascendlint.lanes.numbers import Flags, Lanes
from ascendlint.lanes.provenance import FOLDS
from ascendlint.messages import msg
from ascendlint.positions import Site

_IDENTITIES = {"add": "0", "mul": "1", "max": "-inf", "min": "+inf"}
_FEW = 8
Replay = Callable[[Watcher], None]


def defined(results: Results) -> Fault | None:
    """No output depends on memory that holds nothing meaningful."""
    faults = []
    for stored in results.outputs:
        flags = results.graph.flags(stored.nodes)
        dirty = flags & DIRTY != 0
        if bounds := [end for extent in extents_of(stored.tensor) for end in extent]:
            dirty &= np.searchsorted(bounds, stored.addresses, "right") % 2 == 1  # Inside one.
        if (mixed := dirty & (flags & DATA != 0)).any():
            return _garbage(results, stored, int(mixed.argmax()), int(mixed.sum()))
        # A result of a few elements may be stored as one whole block.
        if dirty.any() and (dirty[0] or stored.tensor.high - stored.tensor.low > BLOCK_BYTES):
            faults.append(_garbage(results, stored, int(dirty.argmax()), int(dirty.sum())))
    return faults[0] if faults else None


def _garbage(results: Results, stored: Stored, place: int, count: int) -> Fault:
    graph = results.graph
    path = graph.descend(int(stored.nodes[place]), DIRTY)
    origin = graph.batch_of(path[-1])
    leaf: Leaf = origin.detail
    output = element(stored.tensor, stored.addresses[place])
    store = store_at(stored.tensor, stored.addresses[place])
    others = [(origin.site, "the garbage is left here")] if origin.site.position.path else []
    mixing = [n for n, node in enumerate(path) if graph.flags(np.array(node)) & DATA]
    if mixing:
        node, child = path[mixing[-1]], path[mixing[-1] + 1]
        site, tile = graph.batch_of(node).site, tile_of(graph, node, child)
        others.append((store, msg("`{0}` is stored here", output)))
        near = tile[graph.flags(tile) & (DATA | DIRTY) == DATA]
        if not others[:-1] and len(near) and (source := results.source_of(int(near[0]))):
            others.append((source[2], "this copy fills only the lanes beside it"))
        label = "garbage is combined with data here"
        help = "set these lanes to the reduction's identity first, or mask them off"
    else:
        site, tile = store, stored.nodes[max(place - 32, 0) : place + 32][None]
        label = "garbage is stored here"
        help = "compute or clear every element that is stored, or store fewer"
    who = f"`{output}`" if count == 1 else msg("`{0}` and {1} more", output, count - 1)
    message = msg("garbage reaches {0}: {1}", who, msg(leaf.what))
    is_certain = leaf.is_certain and bool(mixing)
    picture = draw(graph, tile)
    return Fault("pad/garbage", site, message, label, tuple(others), help, picture, is_certain)


def neutral(results: Results) -> Fault | None:
    """An operand that gives a reduction both data and a constant gives it the identity."""
    graph, folds = results.graph, results.folds
    if folds is None:
        return None
    takes_part = np.zeros(graph.size, np.bool_)
    takes_part[folds.edges.parent] = True
    constants: dict[tuple[Site, int], dict[int, tuple[Batch, int]]] = {}
    padded = {b.site for b, rows in graph.operations() if b.op in FOLDS and rows.min() < 0}
    data: dict[tuple[Site, int], int] = {}
    for batch, rows in graph.operations():
        if batch.site not in padded or batch.op not in FOLDS or not formats.is_number(batch.dtype):
            continue
        nodes = np.flatnonzero(takes_part[batch.nodes])
        for column, lanes in enumerate([rows[nodes]] if batch.is_horizontal else rows[nodes].T):
            key = (batch.site, column)
            data[key] = data.get(key, 0) | int(np.bitwise_or.reduce(graph.flags(lanes), axis=None))
            for lane in sorted(set(lanes[lanes < 0].tolist())):
                row = nodes[np.argwhere(lanes == lane)[0, 0]]
                constants.setdefault(key, {}).setdefault(lane, (batch, batch.start + int(row)))
    for key, found in constants.items():
        for lane, (batch, node) in found.items():
            value = numbers.decode(np.array([lane]), batch.dtype)[0].item()
            is_floor = batch.op == "max" and value <= 0 and not data[key] & SIGNED
            is_neutral = is_floor or numbers.is_identity(batch.op, value, batch.dtype)
            if data[key] & DATA and not is_neutral:
                return _wrong_identity(results, batch, node, lane, value)
    return None


def _wrong_identity(results: Results, batch: Batch, node: int, lane: int, value: float) -> Fault:
    tile = tile_of(results.graph, node, lane)
    noun, output, shown = msg(FOLD_NOUNS[batch.op]), results.output_of(node), f"{value:g}"
    message = msg("padding of {0} takes part in the {1} for `{2}`", shown, noun, output)
    label = msg("this reads data in some lanes or steps and {0} in others", shown)
    help = msg(
        "the identity of a {0} is {1}; pad with it after any element-wise step, or mask the "
        "padding off",
        noun,
        _IDENTITIES[batch.op],
    )
    picture = draw(results.graph, tile, tile == lane, shown)
    return Fault("pad/wrong-identity", batch.site, message, label, (), help, picture)


def once(results: Results) -> Fault | None:
    """No value is counted twice in a sum or product."""
    folds = results.folds
    if folds is None or not len(folds.repeats.root):
        return None
    hashes = results.graph.hashes
    for root in np.unique(folds.repeats.root)[:_FEW].tolist():
        edges = folds.edges.where(folds.edges.root == root)
        twice = np.unique(folds.repeats.child[folds.repeats.root == root])
        if fault := _shifted_padding(results, twice):
            return fault
        sources = [s for node in twice[:256].tolist() if (s := results.source_of(node))]
        if not sources or _is_broadcast(results, edges.child, twice, sources[0][0]):
            continue
        edges = edges.where(results.graph.flags(edges.child) & DATA != 0)
        _, groups, counts = np.unique(
            hashes()[edges.child], return_inverse=True, return_counts=True
        )
        highest = np.where(counts[groups] > 1, edges.child, 0).argmax()
        same = groups == groups[highest]
        parents = np.sort(edges.parent[same])
        first, second = (results.graph.batch_of(int(node)) for node in parents[[0, -1]])
        tensor = sources[0][0]
        named = elements(tensor, np.array([s[1] for s in sources if s[0] is tensor]))
        child = int(edges.child[same][edges.parent[same].argmax()])
        tile = tile_of(results.graph, int(parents[-1]), child)
        again = np.isin(hashes()[nodes_of(tile)], hashes()[edges.child[counts[groups] > 1]])
        noun, output = msg(FOLD_NOUNS[second.op]), results.output_of(root)
        others = [(sources[0][2], "it is loaded here")]
        if first.site.position != second.site.position:
            others.append((first.site, "it was first counted here"))
        refill = _refill_between(results, edges.where(same))
        if refill is not None:
            others.append((refill, "this shorter copy leaves the chunk before it in the buffer"))
        return Fault(
            "reduce/counted-twice",
            second.site,
            msg("the {0} for `{1}` counts {2} more than once", noun, output, named),
            "it is counted again here",
            tuple(others),
            "a reused buffer still holds the previous chunk unless it is cleared; "
            "a tree level must be absorbed once",
            draw(results.graph, tile, again, "counted again"),
            refill is not None and tensor.extent is not None,
        )
    return None


def _refill_between(results: Results, uses: Edges) -> Site | None:
    """The copy that loaded a repeated value, if it loaded the next chunk between the two uses."""
    moments = uses.child if len(np.unique(uses.child)) > 1 else uses.parent
    source = results.source_of(int(uses.child[0]))
    if source is None:
        return None
    for batch in results.graph.batches:
        is_between = moments.min() < batch.start < moments.max()
        is_load = batch.op == "input" and batch.detail[0] is source[0]
        if is_between and is_load and batch.site.position == source[2].position:
            return batch.site
    return None


def _shifted_padding(results: Results, twice: Lanes) -> Fault | None:
    """Padding that has passed through an element-wise step, such as `exp(0 - max)`.

    Each padded lane then holds the same value, but no element of the input is repeated.
    """
    graph = results.graph
    for node in graph.descend(int(twice[0]), DATA):
        batch = graph.batch_of(node)
        if batch.children is None or batch.is_horizontal:
            return None
        for column, lane in zip(batch.children.T, graph.children(node).tolist(), strict=True):
            if lane < 0 and formats.is_number(batch.dtype) and (graph.flags(column) & DATA).any():
                value = numbers.decode(np.array([lane]), batch.dtype)[0].item()
                assert results.folds is not None
                edges = results.folds.edges
                parent = int(edges.parent[edges.child == twice[0]][0])
                fault = _wrong_identity(results, graph.batch_of(parent), parent, twice[0], value)
                shown = f"{value:g}"
                label = msg("the padded lanes no longer hold {0} when this reads them", shown)
                others = ((batch.site, "the padding is changed here"),)
                picture = draw(graph, column[None], column[None] == lane, shown)
                return fault._replace(label=label, others=others, picture=picture)
    return None


def _is_broadcast(results: Results, children: Lanes, twice: Lanes, tensor: Tensor) -> bool:
    """Whether the repeated value is all that its tensor gives this fold, as a bias is."""
    assert results.folds is not None
    hashes = results.graph.hashes()
    if len(np.unique(hashes[twice])) > 1:
        return False
    atoms = children[results.folds.links.fold[children] == 0]
    atoms = atoms[(hashes[atoms] != hashes[twice[0]]) & (atoms != ABSENT)]
    sources = [results.source_of(node) for node in atoms[:: len(atoms) // 32 + 1].tolist()]
    return bool(sources) and all(source is None or source[0] is not tensor for source in sources)


def complete(results: Results, replay: Replay) -> Fault | None:
    """Every element of an input that is reduced or multiplied reaches an output."""
    run, graph = results.run, results.graph
    if results.is_opaque or not (results.has_reduction or results.products):
        return None
    judged = {x.name for x in run.tensors.values()} if run.has_all_cores else used_alike(run.kernel)
    if not judged:
        return None
    gathered = [
        lines[results.live[lines]] for product in results.products for lines in product.lines
    ]
    if results.folds is not None:
        gathered.append(np.flatnonzero(results.folds.is_reduction))
    feeds = graph.reached_from(gathered)
    more = [*results.domain.absorbed, *(s.nodes for s in results.stored if s.tensor.is_scratch)]
    used = results.live | graph.reached_from(more) if more else results.live
    loads: dict[Tensor, list[Batch]] = {}
    for batch in graph.batches:
        if batch.op == "input" and len(batch.detail[0].stores) == 1:
            loads.setdefault(batch.detail[0], []).append(batch)
    for tensor, batches in loads.items():
        nodes = np.concatenate([np.arange(b.start, b.start + b.size) for b in batches])
        if feeds[nodes].sum() >= _FEW and not tensor.is_scratch and tensor.name in judged:
            addresses = np.concatenate([batch.detail[1] for batch in batches])
            if fault := _left_out(results, replay, tensor, nodes, addresses, used):
                return fault
    return None


def _left_out(
    results: Results, replay: Replay, tensor: Tensor, nodes: Lanes, addresses: Lanes, used: Flags
) -> Fault | None:
    graph, size = results.graph, tensor.element_size
    kept = addresses[used[nodes]]
    extents = extents_of(tensor) or [(int(kept.min()), int(kept.max()) + size)]
    low, high = extents[0][0], min(extents[-1][1], tensor.high + (1 << 20))
    missing = np.zeros(-(-(high - low) // size), np.bool_)
    for start, end in extents:
        missing[(start - low) // size : (end - low) // size] = True
    # An operator may well leave parts of a real tensor unread, and a block parts of a shared one.
    if tensor.extent is not None or not results.run.has_all_cores:
        missing &= np.isin(np.arange(len(missing)) * size + low, addresses)
    missing[(kept[(kept >= low) & (kept < high)] - low) // size] = False
    if not missing.any():
        return None
    absent = np.flatnonzero(missing) * size + low
    message = msg("no output depends on {0}", elements(tensor, absent))
    lost = np.isin(addresses, absent)
    if not lost.any():
        before = np.where(addresses < absent[0], addresses, -1).argmax()
        site = graph.batch_of(int(nodes[before])).site
        help = "check the number of chunks and the length of the last one"
        label = "no copy loads it; this loads its neighbours"
        return Fault("reduce/left-out", site, message, label, help=help)
    node = int(nodes[lost.argmax()])
    batch = graph.batch_of(node)
    gaps = np.flatnonzero(np.diff(batch.detail[1]) != size)
    width = int(gaps[0]) + 1 if len(gaps) and not batch.size % (gaps[0] + 1) else batch.size
    tile = np.arange(batch.start, batch.start + batch.size).reshape(-1, width)
    erased = _last_erasure(results, replay, node)
    derived = graph.derived_from(node)
    # To reduce an element of a real tensor, and then to drop the result, is never meant.
    was_reduced = any(x.is_horizontal and derived[x.nodes].any() for x in graph.batches)
    return Fault(
        "reduce/left-out",
        batch.site,
        message,
        "it is loaded here",
        ((erased, "its last copy is overwritten here"),) if erased else (),
        "a clear may start too early, or a partial result may be overwritten before it is absorbed",
        draw(graph, tile, ~used[tile], "lost"),
        was_reduced and tensor.extent is not None,
    )


def _last_erasure(results: Results, replay: Replay, node: int) -> Site | None:
    """Runs again, to see what overwrites the value that got furthest from this input."""
    derived = results.graph.derived_from(node)
    found: list[tuple[int, Site]] = []

    def watch(old: Flags, new: Flags, site: Site) -> None:
        before = nodes_of(old.ravel() >> 3)
        if derived[before].any() and not derived[nodes_of(new.ravel() >> 3)].any():
            found.append((int(before[derived[before]].max()), site))

    replay(watch)
    return max(found, key=lambda pair: pair[0])[1] if found else None


def written(results: Results) -> Fault | None:
    """An output whose extent is declared is written all over."""
    if not results.run.has_all_cores:
        return None
    for stored in results.outputs:
        tensor = stored.tensor
        for low, high in extents_of(tensor):
            marks = np.zeros(min(high, tensor.high + (1 << 20)) - low, np.bool_)
            writers = tensor.writer[low : low + len(marks)]
            marks[: len(writers)] = writers != 0
            if marks.any() and not marks.all() and not tensor.cells[low:high][writers == 0].any():
                absent = np.flatnonzero(~marks) + low
                before: int = max(int(absent[0]) - low - 1, 0)
                site = tensor.stores[int(writers[before])] or tensor.stores[1]
                assert site is not None
                message = msg("the kernel never writes {0}", elements(tensor, absent))
                count = (high - low) // tensor.element_size
                help = "SetGlobalBuffer declares {0} elements; store all, or correct the size"
                label = "this stores the rest"
                return Fault("pad/unwritten-output", site, message, label, help=msg(help, count))
    return None
