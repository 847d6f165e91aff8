"""`compare`: the default model beside its baselines, and the report of that."""
