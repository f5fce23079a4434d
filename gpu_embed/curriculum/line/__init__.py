"""The paper's own moves: LINE on one edge type after another."""
