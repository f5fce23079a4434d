"""Tree search, the LSTM Q-learner and the simple policies, over opaque states."""
