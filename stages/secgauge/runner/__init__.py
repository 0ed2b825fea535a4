"""Asking models: the journal, concurrency, retries and the budget, above every provider."""
