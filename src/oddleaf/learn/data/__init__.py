"""The learners' input: checked, turned into payoffs, and divided into folds."""
