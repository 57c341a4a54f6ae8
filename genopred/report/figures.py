"""The figures of a report. Each takes arrays and returns SVG."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from genopred.arrays import Floats, Ints, Labels, Mask
from genopred.report.drawing import GREY, as_svg, colour, label, legend, marker, panels

# For each panel: (category, series) to a value and its error.
Points = Mapping[str, Mapping[tuple[str, str], tuple[float, float]]]

_POINTS_IN_A_TRACE = 1500
_NAMED_WINDOWS = 3


@as_svg
def dot_chart(points: Points, references: Mapping[str, float]) -> Figure:
    """A row for each category, in which each series has a dot with an error bar."""
    keys = [key for panel in points.values() for key in panel]
    rows, series = ([*dict.fromkeys(key[i] for key in keys)] for i in range(2))
    height = 0.7 + len(rows) * (0.2 + 0.06 * len(series))
    figure, axes = panels(len(points), 2, height, sharey=True)
    handles = {}
    for axis, (title, panel) in zip(axes, points.items(), strict=True):
        for number, name in enumerate(series):
            own = [(i, *panel[row, name]) for i, row in enumerate(rows) if (row, name) in panel]
            if own:
                row, value, error = np.array(own).T
                place = row + 0.7 * ((number + 0.5) / len(series) - 0.5)
                style: Any = {"fmt": marker(number), "color": colour(number), "markersize": 4.5}
                handles[name] = axis.errorbar(value, place, xerr=error, linewidth=1.2, **style)
        for row in range(0, len(rows), 2):
            axis.axhspan(row - 0.5, row + 0.5, color="#f1f3f6", zorder=0, linewidth=0)
        if title in references:
            axis.axvline(references[title], color=GREY, linewidth=0.8, linestyle="--")
        axis.set_yticks(range(len(rows)), map(label, rows))
        axis.set(ylim=(len(rows) - 0.5, -0.5), xlabel=title)
        axis.use_sticky_edges = False
        axis.margins(x=0.12)
    legend(figure, list(handles.values()), list(handles))
    return figure


@as_svg
def folds_on_components(scores: Floats, shares: Floats, folds: Mapping[str, Ints]) -> Figure:
    """Fold 0 always trains; animals of a negative fold are not drawn."""
    figure, axes = panels(len(folds), 4 if len(folds) > 3 else 3, 2.6 if len(folds) > 3 else 3.4)
    handles = {}
    for axis, (scheme, own) in zip(axes, folds.items(), strict=True):
        for fold in np.unique(own[own >= 0]):
            shade = colour(fold - 1) if fold else "#c4cad3"
            handles[fold] = axis.scatter([], [], s=30, color=shade)
        # All at once and unsorted, so that no fold is painted over the others.
        shades = [colour(fold - 1) if fold else "#c4cad3" for fold in own[own >= 0]]
        x, y = scores[own >= 0].T
        axis.scatter(x, y, s=7, c=shades, linewidths=0, alpha=0.8, rasterized=True)
        axis.set(title=label(scheme), xticks=[], yticks=[])
        axis.set(xlabel=f"PC1 ({shares[0]:.1%})", ylabel=f"PC2 ({shares[1]:.1%})")
    shown = sorted(handles)[:9]
    names = [f"fold {fold}" if fold else "always training" for fold in shown]
    legend(figure, [handles[fold] for fold in shown], names)
    return figure


@as_svg
def manhattan(chrom: Labels, start: Floats, share: Floats, probability: Floats) -> Figure:
    figure, (upper, lower) = panels(2, 1, 2, sharex=True)
    place, offset, middles = np.zeros(len(chrom)), 0.0, {}
    for number, name in enumerate(dict.fromkeys(chrom)):
        own = chrom == name
        place[own] = offset + start[own] - start[own].min()
        middles[name], offset = (offset + place[own].max()) / 2, place[own].max() + 5e6
        style: Any = {"s": 9, "color": colour(0) if number % 2 else GREY, "linewidths": 0}
        upper.scatter(place[own], 100 * share[own], rasterized=True, **style)
        lower.scatter(place[own], probability[own], rasterized=True, **style)
    named: list[float] = []
    for window in np.argsort(-share)[:_NAMED_WINDOWS]:
        if all(abs(place[window] - other) > offset / 8 for other in named):
            text = f"chr {label(chrom[window])}, {start[window] // 1e6:.0f} Mb"
            upper.annotate(
                text, (place[window], 100 * share[window]), (5, -3), textcoords="offset points"
            )
            named.append(place[window])
    step = 1 + len(middles) // 45
    lower.set_xticks(list(middles.values())[::step], map(label, list(middles)[::step]), fontsize=7)
    upper.set(ylabel="% of genetic variance", ylim=(0, None))
    lower.set(ylabel="probability of an effect", xlabel="chromosome", ylim=(0, 1.04))
    lower.margins(x=0.01)
    return figure


@as_svg
def traces(iteration: Floats, chains: Mapping[str, Mask], draws: Mapping[str, Floats]) -> Figure:
    figure, axes = panels(len(draws), 3, 1.7)
    handles = {}
    for axis, (name, values) in zip(axes, draws.items(), strict=True):
        for number, (chain, own) in enumerate(chains.items()):
            rows = np.flatnonzero(own)[:: 1 + own.sum() // _POINTS_IN_A_TRACE]
            style: Any = {"color": colour(number), "linewidth": 0.5, "alpha": 0.8}
            axis.plot(iteration[rows], values[rows], rasterized=True, **style)
            (handles[chain],) = axis.plot([], [], color=colour(number))
        axis.set(title=label(name), xlabel="iteration")
        axis.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    if len(chains) > 1:
        legend(figure, list(handles.values()), list(handles))
    return figure


@as_svg
def g_against_a(g: Floats, a: Floats) -> Figure:
    figure, (pairs, selves) = panels(2, 2, 3.4)
    upper = np.triu_indices(len(g), 1)
    style: Any = {"bins": "log", "gridsize": 70, "mincnt": 1, "linewidths": 0, "rasterized": True}
    figure.colorbar(pairs.hexbin(a[upper], g[upper], **style), label="pairs", format="{x:,.0f}")
    style = {"s": 8, "color": colour(0), "alpha": 0.5, "linewidths": 0, "rasterized": True}
    selves.scatter(a.diagonal(), g.diagonal(), **style)
    for axis, title, start in ((pairs, "between animals", 0), (selves, "diagonal", 1)):
        axis.axline((start, start), slope=1, color=GREY, linewidth=0.8, linestyle="--")
        axis.set(title=title, xlabel="pedigree (A22)", ylabel="genomic (G)")
    return figure


@as_svg
def trend(time: str, lines: Mapping[str, tuple[Floats, Floats]]) -> Figure:
    figure, (axis,) = panels(1, 1, 3)
    handles = [
        axis.plot(*line, color=colour(i), marker=marker(i), markersize=4)[0]
        for i, line in enumerate(lines.values())
    ]
    axis.set(xlabel=label(time), ylabel="mean breeding value")
    axis.xaxis.set_major_locator(MaxNLocator(integer=True))
    axis.grid(axis="y", color="#e6e9ee")
    legend(figure, handles, list(lines))
    return figure


@as_svg
def scan(n: Floats, chosen: Sequence[float], curves: Mapping[str, Mapping[str, Floats]]) -> Figure:
    figure, axes = panels(len(curves), 3, 2.8)
    order = np.argsort(n)
    for axis, (title, lines) in zip(axes, curves.items(), strict=True):
        for i, (name, values) in enumerate(lines.items()):
            axis.plot(n[order], values[order], ".-", color=colour(i), label=name)
        for number in chosen:
            axis.axvline(number, color=GREY, linewidth=0.8, linestyle="--")
        axis.set(title=title, xlabel="metafounders")
        axis.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        if len(lines) > 1:
            axis.legend()
    return figure
