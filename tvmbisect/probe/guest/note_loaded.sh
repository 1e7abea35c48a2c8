# Bash reads this before a repro's command, so that we see which TVM the command loads.
unset BASH_ENV

# The command may replace PYTHONPATH, so Python is started through start_python.sh.
for tvmbisect_name in ${TVMBISECT_WRAPPED-}; do
  if type -P "$tvmbisect_name" > /dev/null; then
    PATH="$GUEST/bin/$tvmbisect_name:$PATH"
  fi
done

# glibc lists the libraries of every program. With "libs" it would also write at exit, when a
# script may have reused the log's file descriptor.
if [ -n "${TVMBISECT_LOADER_LOG-}" ]; then
  export LD_DEBUG=scopes LD_DEBUG_OUTPUT="$TVMBISECT_LOADER_LOG"
fi
