"""The parameter files of other programs, translated into ours."""
