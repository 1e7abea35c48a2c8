# Pinned Python packages. They change most often, so they come last.
ARG PARENT
FROM $PARENT

COPY pins.txt /opt/tvmbisect/
RUN export PATH=/opt/toolchain/bin:$PATH \
 && /opt/tvmbisect/venv/bin/uv pip install --no-cache --no-deps --color never \
      --python "$(command -v python3)" --target /opt/site -r /opt/tvmbisect/pins.txt
