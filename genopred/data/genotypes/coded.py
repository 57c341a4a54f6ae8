"""Packed genotypes as a numeric matrix, multiplied without being unpacked."""

from dataclasses import dataclass

import numpy as np

from genopred.core import parallel
from genopred.core.arrays import CACHE_LINE, Floats, Ints, aligned_zeros
from genopred.core.vector import vector_path
from genopred.data.genotypes.packed import CODE_DOSAGES, MISSING_CODE, Genotypes
from genopred.kernels import packed as kernels

_VECTORS_FOR_BLAS = 12  # from here on, decoding a tile once and calling BLAS is quicker
_TILE_SNPS = 256
_TILE_BYTES = 16 * CACHE_LINE
_BYTES_WORTH_A_THREAD = 1 << 20


@dataclass(frozen=True)
class CodedGenotypes:
    """Z, animals by SNPs: `values` holds the number that each SNP gives to each of its codes."""

    genotypes: Genotypes
    values: Floats

    @classmethod
    def centred(cls, genotypes: Genotypes, frequencies: Floats | None = None) -> "CodedGenotypes":
        """Allele counts less twice `frequencies`. A missing call is the SNP's observed mean."""
        observed = genotypes.frequencies
        values = np.tile(CODE_DOSAGES.astype(float), (genotypes.n_snps, 1))
        values[:, MISSING_CODE] = 2 * observed
        centre = observed if frequencies is None else frequencies
        return cls(genotypes, values - 2 * centre[:, None])

    def scaled(self, by_snp: Floats | float) -> "CodedGenotypes":
        """Z with each SNP's column multiplied by its factor, or all by one."""
        return CodedGenotypes(self.genotypes, self.values * np.reshape(by_snp, (-1, 1)))

    def about(self, weights: Floats) -> "CodedGenotypes":
        """Z less the mean of its rows, under these weights, which sum to 1."""
        return CodedGenotypes(self.genotypes, self.values - self.transposed_times(weights)[:, None])

    def squared(self) -> "CodedGenotypes":
        """Z with each element squared."""
        return CodedGenotypes(self.genotypes, self.values**2)

    def column_squares(self) -> Floats:
        """Each SNP's sum of squares."""
        return np.einsum("ij,ij,ij->i", self.values, self.values, self.genotypes.code_counts)

    def tile(self, snps: slice | Ints, columns: slice) -> Floats:
        """A block of Z′, SNPs by animals. `columns` are bytes of four, in whole cache lines."""
        packed = self.genotypes.packed[snps, columns]
        tile = np.empty((packed.shape[0], 4 * packed.shape[1]))
        kernels.decode(packed, self.values[snps], tile, vector_path())
        return tile

    def decode(self, snps: slice = slice(None)) -> Floats:
        """The columns of Z for these SNPs, as a dense matrix of animals by SNPs."""
        return self.tile(snps, slice(None))[:, : self.genotypes.n_animals].T

    def shares(self, count: int, unit: int) -> list[slice]:
        """`range(count)` cut at multiples of `unit`, a share for each thread."""
        worthwhile = 1 + self.genotypes.packed.size // _BYTES_WORTH_A_THREAD
        return parallel.shares(count, worthwhile, unit)

    def times(self, by_snp: Floats) -> Floats:
        """The product Z · by_snp, for a vector or for the columns of a matrix."""
        packed, path = self.genotypes.packed, vector_path()
        vectors = np.array(by_snp, float).reshape(len(packed), -1).T
        uses_blas = len(vectors) >= _VECTORS_FOR_BLAS

        def multiply(share: slice) -> Floats:
            out = aligned_zeros((len(vectors), 4 * (share.stop - share.start)), float)
            if not uses_blas:
                kernels.add_rows(packed[:, share], self.values, out, vectors, path)
                return out
            for part in parallel.blocks(share.stop - share.start, _TILE_BYTES):
                columns = slice(share.start + part.start, share.start + part.stop)
                target = out[:, 4 * part.start : 4 * part.stop]
                for snps in parallel.blocks(len(packed), _TILE_SNPS):
                    target += vectors[:, snps] @ self.tile(snps, columns)
            return out

        shares = self.shares(packed.shape[1], CACHE_LINE)
        product = np.hstack(parallel.map_in_threads(multiply, shares, uses_blas=uses_blas))
        return product[:, : self.genotypes.n_animals].T.reshape(-1, *np.shape(by_snp)[1:])

    def transposed_times(self, by_animal: Floats) -> Floats:
        """The product Z′ · by_animal, for a vector or for the columns of a matrix."""
        packed, path, n_animals = self.genotypes.packed, vector_path(), self.genotypes.n_animals
        given = np.reshape(by_animal, (n_animals, -1)).T
        vectors = aligned_zeros((len(given), 4 * packed.shape[1]), float)
        vectors[:, :n_animals] = given
        out = np.zeros((len(vectors), len(packed)))
        uses_blas = len(vectors) >= _VECTORS_FOR_BLAS

        def multiply(share: slice) -> None:
            if not uses_blas:
                kernels.dot_rows(packed[share], self.values[share], vectors, out[:, share], path)
                return
            for columns in parallel.blocks(packed.shape[1], _TILE_BYTES):
                part = vectors[:, 4 * columns.start : 4 * columns.stop]
                for start in range(share.start, share.stop, _TILE_SNPS):
                    snps = slice(start, min(start + _TILE_SNPS, share.stop))
                    out[:, snps] += part @ self.tile(snps, columns).T

        parallel.map_in_threads(multiply, self.shares(len(packed), _TILE_SNPS), uses_blas=uses_blas)
        return out.T.reshape(-1, *np.shape(by_animal)[1:])
