from hypothesis import given
from hypothesis import strategies as st

from dent8.memory.check import graphs

NODES = st.sampled_from("abcdefg")


@given(st.fixed_dictionaries({node: st.lists(NODES, max_size=3) for node in "abcdefg"}))
def test_components_are_the_mutually_reachable_nodes_in_the_order_of_their_edges(edges):
    reachable = {node: {node} for node in edges}
    for _ in edges:
        for found in reachable.values():
            found.update([target for node in found for target in edges[node]])

    components = list(graphs.components(edges, graphs.reversed_edges(edges)))

    place = {node: number for number, members in enumerate(components) for node in members}
    assert sum(map(len, components)) == len(edges)
    for one, found in reachable.items():
        assert set(graphs.reach(edges, one, set())) == found - {one}
        for other in found:
            assert place[one] <= place[other]
            assert (place[one] == place[other]) == (one in reachable[other])
