"""Cloud masks, contextual fire tests and fire power: arrays in, arrays out."""
