"""Genotype files, a module for each format. Every reader streams into packed form."""
