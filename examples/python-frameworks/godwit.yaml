# FRAMEWORK is a file's first word, such as langgraph. PYTHON is the interpreter of that framework's environment.
hosts:
  support:
    command: ${PYTHON:-python}
    args: ["${FRAMEWORK}_hosted.py"]
    env:
      SHOP_URL: ${SHOP_URL}
      # The frameworks' own telemetry, and LiteLLM's download of its price list.
      OPENAI_AGENTS_DISABLE_TRACING: 1
      LANGSMITH_TRACING: false
      CREWAI_DISABLE_TELEMETRY: true
      CREWAI_DISABLE_VERSION_CHECK: true
      CREWAI_TRACING_ENABLED: false
      OTEL_SDK_DISABLED: true
      LITELLM_LOCAL_MODEL_COST_MAP: true
