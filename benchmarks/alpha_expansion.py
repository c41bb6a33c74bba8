"""Plain alpha-expansion, on the same max-flow and the same reused network as FastPD."""

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from napari_vesselunc.follow.fastpd import flow_network


def alpha_expansion(mrf):
    """Give the labels. It stops once every label has been tried in vain."""
    (count, nodes), (p, q), distance = mrf.unary.shape, mrf.edges.T, mrf.distance
    network, arcs = flow_network(mrf.edges, nodes)
    labels, label, unchanged = np.zeros(nodes, np.int64), 0, 0
    while unchanged < count:
        label, unchanged = (label + 1) % count, unchanged + 1
        # Kolmogorov and Zabih's graph. Nodes on the source's side take the label.
        now, if_p, if_q = (
            distance[a, b]
            for a, b in ((labels[p], labels[q]), (label, labels[q]), (labels[p], label))
        )
        gain = mrf.unary[labels, np.arange(nodes)] - mrf.unary[label]
        gain = gain + np.bincount(p, if_q, nodes) + np.bincount(q, now - if_q, nodes)
        between = np.column_stack([if_p + if_q - now, 0 * now]).ravel()
        network.data[:] = np.concatenate([between, gain.clip(0), (-gain).clip(0)])[arcs]
        room = network - maximum_flow(network, nodes, nodes + 1).flow
        reached = breadth_first_order(room > 0, nodes, return_predecessors=False)[1:]
        if len(reached):
            labels[reached], unchanged = label, 0
    return labels
