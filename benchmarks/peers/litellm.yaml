model_list:
  - model_name: fake
    litellm_params: { model: openai/fake, api_base: os.environ/UPSTREAM, api_key: none }
general_settings:
  master_key: sk-bench
litellm_settings:
  telemetry: false
