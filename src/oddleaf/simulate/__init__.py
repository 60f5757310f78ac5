"""Simulated trees and answers."""

from oddleaf.simulate.answers import answers_from_tree, answers_from_vectors
from oddleaf.simulate.trees import random_tree

__all__ = ["answers_from_tree", "answers_from_vectors", "random_tree"]
