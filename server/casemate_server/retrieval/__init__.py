"""Retrieval: measures find similar cases, an estimator values the plans, a policy picks one."""
