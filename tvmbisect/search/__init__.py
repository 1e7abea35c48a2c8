"""Pure: observations and costs in; the next probes or a conclusion out."""
