import '@fontsource-variable/inter/wght.css';
import './styles/index.css';
import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { App } from './app.tsx';
import { queries } from './connection.ts';
import { applyTheme, savedTheme } from './shell/theme.ts';

applyTheme(savedTheme());

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router base="/portal">
      <App />
    </Router>
  </QueryClientProvider>,
);
