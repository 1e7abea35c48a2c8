"""Find the commit that broke or fixed something in Apache TVM."""

__version__ = "1.0.0"
