"""Recipe choice, compiling, and the store of finished builds."""
