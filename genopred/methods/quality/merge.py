"""Several panels as one: SNPs are matched by name and animals by ID."""

import logging
from collections import Counter
from dataclasses import dataclass, fields
from itertools import combinations

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import CACHE_LINE, Bytes, Dropped, Floats, Ints, Labels, Mask, labels
from genopred.core.dropping import sift, tally
from genopred.core.errors import InputError, some
from genopred.core.matching import distinct
from genopred.data.genotypes.alleles import (
    Alignment,
    align_alleles,
    allele_coding,
    frequency_slope,
    other_strand,
    require_one_coding,
)
from genopred.data.genotypes.packed import (
    ALL_MISSING,
    ANIMALS_PER_LINE,
    MISSING_CODE,
    Genotypes,
    allocate,
    swap_homozygotes,
)
from genopred.data.genotypes.snps import UNKNOWN, Snps
from genopred.kernels import packed as kernels
from genopred.methods.quality.chromosomes import genome_order, plain_labels
from genopred.methods.quality.pairs import differing_calls, missing_calls

log = logging.getLogger(__name__)

_BYTES_AT_ONCE = 1 << 19
_LEAST_SLOPE = 0.25  # of one panel's frequencies on another's, where no alleles are named

Scores = tuple[Floats, Floats]  # the mean GenCall scores of the animals and of the SNPs


@dataclass(frozen=True)
class MergedPanel:
    """Where a panel stands in the merged one."""

    animals: Ints  # the merged position of each of its animals
    rows: Ints  # its row for each merged SNP, -1 where it has none


@dataclass(frozen=True)
class Merged:
    """The genotypes of several panels as one, and what merging them found."""

    genotypes: Genotypes
    sources: list[MergedPanel]
    discordance: Floats  # of each animal: the share of its repeated calls that disagree
    dropped: list[Dropped]
    counts: dict[str, int]

    def mean_scores(self, panels: list[Scores | None]) -> Scores:
        """Over the panels that have GenCall scores; else NaN."""
        animals = np.zeros((2, self.genotypes.n_animals))
        snps = np.zeros((2, self.genotypes.n_snps))
        for scores, source in zip(panels, self.sources, strict=True):
            if scores:
                animals[:, source.animals] += [scores[0], np.ones(len(source.animals))]
                weights = len(source.animals) * (source.rows >= 0)
                snps += [weights * scores[1][source.rows], weights]
        with np.errstate(invalid="ignore"):
            return animals[0] / animals[1], snps[0] / snps[1]


def _numbering(lists: list[Labels]) -> tuple[Labels, list[Ints]]:
    codes, names = distinct(np.concatenate(lists))
    return names, np.split(codes, np.cumsum([len(own) for own in lists[:-1]]))


def _refuse_unlike_panels(panels: list[Genotypes], names: list[str]) -> None:
    require_one_coding([panel.snps for panel in panels], names)
    numbered = [p for p in panels if (p.snps.name == labels(range(1, p.n_snps + 1))).all()]
    unlike = any(a.snps.numbered_unlike(b.snps) for a, b in combinations(panels, 2))
    if unlike or len({panel.n_snps for panel in numbered}) > 1:
        raise InputError("panels of different sizes need SNP names to be merged: give --map")


def _refuse_unconnected_panels(
    panels: list[Genotypes], names: list[str], animals: list[Ints], places: list[Ints]
) -> None:
    """A panel must share SNPs with the others or, like a further chromosome, their animals."""
    of_animal, of_snp = (np.bincount(np.concatenate(codes)) for codes in (animals, places))
    for own in reversed(range(len(panels))):
        if (of_snp[places[own]] == 1).all() and (of_animal[animals[own]] == 1).mean() > 0.5:
            other = 0 if own else 1
            raise InputError(
                f"{names[own]} shares no SNP with the other panels: it has "
                f"{some(panels[own].snps.name, 2)}, and {names[other]} has "
                f"{some(panels[other].snps.name, 2)}; name the SNPs alike, with --map for a file "
                "that has no names"
            )


class _Catalogue:
    """What is known of each SNP, from the first panel that tells."""

    def __init__(self, names: Labels) -> None:
        self.snps = Snps.unmapped(names)
        self.frequencies = np.full(len(names), np.nan)
        self.faults: dict[str, Mask] = {}
        self.counts: Counter[str] = Counter()

    def reject(self, places: Ints, reason: str) -> None:
        self.faults.setdefault(reason, np.zeros(len(self.snps), bool))[places] = True

    def _add_positions(self, places: Ints, snps: Snps, name: str) -> None:
        ours, theirs = plain_labels(self.snps.chrom[places]), plain_labels(snps.chrom)
        moved = (ours != theirs) | (self.snps.pos[places] != snps.pos)
        compared = (ours != UNKNOWN) & (theirs != UNKNOWN)
        self.reject(places[compared & moved], "position differs between panels")
        if (compared & moved).sum() > 0.2 * compared.sum():
            log.warning(f"many positions in {name} differ; is its map of another assembly?")
        new = (ours == UNKNOWN) & (theirs != UNKNOWN)
        self.snps.chrom[places[new]], self.snps.pos[places[new]] = snps.chrom[new], snps.pos[new]

    def _add_alleles(self, places: Ints, snps: Snps, alignment: Alignment) -> None:
        pair = (snps.allele, snps.other_allele)
        for ours, same, swapped in (
            (self.snps.allele, *pair),
            (self.snps.other_allele, *pair[::-1]),
        ):
            theirs = np.where(alignment.swapped, swapped, same)
            theirs[alignment.flipped] = labels(map(other_strand, theirs[alignment.flipped]))
            new = (ours[places] == UNKNOWN) & alignment.usable & (theirs != "")
            ours[places[new]] = theirs[new]

    def add(self, places: Ints, panel: Genotypes, name: str) -> Mask:
        """Returns which of the panel's SNPs count the other allele."""
        self.reject(np.flatnonzero(np.bincount(places) > 1), "name occurs twice in a panel")
        self._add_positions(places, panel.snps, name)
        known, earlier = self.snps.take(places), self.frequencies[places]
        seen = ~np.isnan(earlier)
        shared = align_alleles(
            known.take(seen),
            panel.snps.take(seen),
            earlier[seen],
            panel.frequencies[seen],
            panel.n_animals,
        )
        alignment = Alignment(~seen, *np.zeros((3, len(seen)), bool))
        for field in fields(Alignment):
            getattr(alignment, field.name)[seen] = getattr(shared, field.name)
        self.reject(places[alignment.ambiguous], "A/T or C/G on an unknown strand")
        self.reject(places[~alignment.usable], "alleles differ between panels")
        self.counts.update(
            swapped=int(shared.swapped.sum()), strand_flipped=int(shared.flipped.sum())
        )

        frequencies = np.where(alignment.swapped, 1 - panel.frequencies, panel.frequencies)
        compared = seen & alignment.usable & (panel.snp_call_rates > 0)
        slope, error = frequency_slope(earlier[compared], frequencies[compared])
        least = 0 if allele_coding(known) and allele_coding(panel.snps) else _LEAST_SLOPE
        if slope + 3 * error < least and panel.n_animals >= 10:
            raise InputError(
                f"the allele frequencies in {name} contradict those of the panels before it "
                f"(slope {slope:.2f}), so they count different alleles; name the alleles in the "
                "columns allele and other_allele of --map, or export the panels with one coding"
            )
        self._add_alleles(places, panel.snps, alignment)
        self.frequencies[places[~seen]] = frequencies[~seen]
        return alignment.swapped


def _spread(panel: Genotypes, source: MergedPanel, snps: slice, animals: Ints) -> Bytes:
    """A panel's calls in the merged layout; `animals` are its own, or past its last."""
    rows = source.rows[snps]
    calls = np.full((len(rows), panel.packed.shape[1] + CACHE_LINE), ALL_MISSING, np.uint8)
    calls[rows >= 0, :-CACHE_LINE] = panel.packed[rows[rows >= 0]]
    spread = np.empty((len(rows), len(animals) // 4), np.uint8)
    kernels.take_animals(calls, animals, spread)
    return spread


def _combine(panels: list[Genotypes], sources: list[MergedPanel], packed: Bytes) -> Floats:
    """Fill `packed`. Calls that disagree become missing; returns each animal's share of them."""
    spans = []
    for panel, source in zip(panels, sources, strict=True):
        first, last = (
            end // ANIMALS_PER_LINE for end in (source.animals.min(), source.animals.max())
        )
        animals = np.full((last + 1 - first) * ANIMALS_PER_LINE, panel.n_animals, np.int64)
        animals[source.animals - first * ANIMALS_PER_LINE] = np.arange(panel.n_animals)
        spans.append((slice(first * CACHE_LINE, (last + 1) * CACHE_LINE), animals))
    repeated, differing = np.zeros((2, 4 * packed.shape[1]), np.int64)
    packed.fill(ALL_MISSING)
    for snps in parallel.blocks(len(packed), max(16, _BYTES_AT_ONCE // packed.shape[1])):
        spoiled = np.zeros_like(packed[snps])
        for panel, source, (columns, animals) in zip(panels, sources, spans, strict=True):
            old, new = packed[snps, columns], _spread(panel, source, snps, animals)
            gaps = missing_calls(old)
            both = ~(gaps | missing_calls(new)) & ALL_MISSING
            clashing = differing_calls(old, new) & both
            for bits, counts in ((both, repeated), (clashing, differing)):
                own = counts[4 * columns.start : 4 * columns.stop]
                kernels.count_by_animal(bits.view(np.uint8), MISSING_CODE, own)
            spoiled[:, columns] |= clashing
            old ^= (old ^ new) & 3 * gaps
        packed[snps] = packed[snps] & ~(3 * spoiled) | spoiled
    return differing / np.maximum(repeated, 1)


def merge(panels: list[Genotypes], names: list[str], *, shared_only: bool) -> Merged:
    """The panels as one, with the SNPs that all share or that any has.

    Alleles follow the first panel that has the SNP. The panels themselves are spoiled.
    """
    if len(panels) == 1:
        (only,) = panels
        source = MergedPanel(np.arange(only.n_animals), np.arange(only.n_snps))
        return Merged(only, [source], np.zeros(only.n_animals), [], {})
    _refuse_unlike_panels(panels, names)
    ids, animals = _numbering([panel.ids for panel in panels])
    snp_names, places = _numbering([panel.snps.name for panel in panels])
    if not shared_only:
        _refuse_unconnected_panels(panels, names, animals, places)
    catalogue = _Catalogue(snp_names)
    rows = np.full((len(panels), len(snp_names)), -1)
    for panel, own_places, own_rows, name in zip(panels, places, rows, names, strict=True):
        swap_homozygotes(panel.packed, catalogue.add(own_places, panel, name))
        own_rows[own_places] = np.arange(panel.n_snps)
    if shared_only:
        catalogue.reject(np.flatnonzero((rows < 0).any(axis=0)), "not on every panel")
    keep, dropped = sift("snp", snp_names, catalogue.faults)
    if not keep.any():
        examples = "; ".join(
            f"{n} has {some(p.snps.name, 2)}" for p, n in zip(panels, names, strict=True)
        )
        raise InputError(f"no SNP can be merged ({tally(dropped)}): {examples}")
    kept = np.flatnonzero(keep)
    if not shared_only:
        kept = kept[genome_order(catalogue.snps.take(kept))]
    sources = [MergedPanel(*pair) for pair in zip(animals, rows[:, kept], strict=True)]
    packed = allocate(len(kept), len(ids))
    discordance = _combine(panels, sources, packed)[: len(ids)]
    counts = {**catalogue.counts, "animals_on_several": sum(map(len, animals)) - len(ids)}
    return Merged(
        Genotypes(packed, ids, catalogue.snps.take(kept)), sources, discordance, dropped, counts
    )
