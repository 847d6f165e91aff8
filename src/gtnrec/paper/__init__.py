"""The paper: its data sets, its experiments and its figures."""
