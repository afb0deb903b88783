"""The papers' baselines, ablations and studies. The service needs none of this."""
