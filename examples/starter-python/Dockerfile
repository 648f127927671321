# The host's image, for Docker Compose and the Helm chart.
FROM python:3.13-slim
WORKDIR /app
COPY requirements.txt ./
COPY vendor/godwit-python vendor/godwit-python
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
USER 1000:1000
CMD ["python", "agents.py"]
