export const THEMES = { system: 'As the device', light: 'Light', dark: 'Dark' };
export type Theme = keyof typeof THEMES;

const KEY = 'godwit.theme';

export function savedTheme(): Theme {
  const saved = localStorage.getItem(KEY);
  return saved === 'light' || saved === 'dark' ? saved : 'system';
}

export function applyTheme(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
  localStorage.setItem(KEY, theme);
}
