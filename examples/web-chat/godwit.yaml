protocols:
  origins: [http://localhost:5173, http://127.0.0.1:5173]
