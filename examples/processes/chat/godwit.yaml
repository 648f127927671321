channels:
  chat: { agent: desk }
webhooks:
  - { name: chat, url: "http://127.0.0.1:${CHAT_PORT:-4791}", secret: "${CHAT_SECRET}" }
