#!/bin/sh
# Runs the program of the same name on PATH, with our sitecustomize.py back on PYTHONPATH.
tvmbisect_guest=${0%/bin/*/*}
case ":${PYTHONPATH-}:" in
  *":$tvmbisect_guest:"*) ;;
  *) export PYTHONPATH="${PYTHONPATH:+$PYTHONPATH:}$tvmbisect_guest" ;;
esac

# This script leaves PATH, or a wrapper such as pyenv's could call it again for ever.
tvmbisect_path=":$PATH:"
case "$tvmbisect_path" in
  *":${0%/*}:"*)
    tvmbisect_path="${tvmbisect_path%%":${0%/*}:"*}:${tvmbisect_path#*":${0%/*}:"}"
    tvmbisect_path=${tvmbisect_path#:}
    PATH=${tvmbisect_path%:}
    ;;
esac
exec "${0##*/}" "$@"
