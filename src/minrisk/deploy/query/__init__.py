"""The parts of an exported query. Each restates one part of `Decider.choose` in arithmetic that no engine refuses."""
