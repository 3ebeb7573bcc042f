"""The synchronisation prover: abstract interpretation to a fixpoint. Start at `prover`."""
