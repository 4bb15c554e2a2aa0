"""Tables -> figures -> page. Nothing here trains or imports JAX."""
