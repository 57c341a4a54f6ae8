"""A command loads no more than its job needs, since loading is most of a small job's time."""

from helpers import genopred


def test_convert_reads_genotypes_without_the_sparse_algebra_of_the_models(workdir):
    (workdir / "calls").write_text("a 0120\nb 2101\n")
    imports = genopred("convert --genotypes calls", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "genopred.files.genotypes.formats" in imports
    assert "scipy.sparse" not in imports and "genopred.model" not in imports


def test_a_model_loads_scipy_without_the_tools_that_numpy_has_for_developers(workdir):
    (workdir / "pedigree").write_text("id sire dam\na 0 0\nb a 0\n")
    (workdir / "records").write_text("id y\na 1.5\nb 2.5\n")
    model = "--pedigree pedigree --phenotypes records --trait y --var-genetic 1 --var-residual 1"
    imports = genopred(f"blup {model}", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "scipy.sparse" in imports
    assert "numpy.f2py." not in imports and "numpy.testing." not in imports
