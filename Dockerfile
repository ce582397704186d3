FROM python:3.11-slim-bookworm

# Graphviz, which draws the flows, needs these.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libglib2.0-0 libx11-6 libxext6 libxrender1 \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY . .
RUN pip install --no-cache-dir --requirement requirements.txt \
    && useradd --uid 1000 --create-home cuga \
    && install -d -o cuga -g cuga /data /home/cuga/.cache

USER 1000
ENV CUGA_HOME=/data PYTHONUNBUFFERED=1
WORKDIR /data
VOLUME ["/data", "/home/cuga/.cache"]
EXPOSE 7860
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:7860/healthz')"]
ENTRYPOINT ["cuga"]
CMD ["start", "--host", "0.0.0.0"]
