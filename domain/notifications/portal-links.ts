/** `publicUrl` must have no trailing slash. */
export function missionPage(publicUrl: string, missionId: string): string {
  return `${publicUrl}/portal/missions/${missionId}`;
}

export function waitPage(publicUrl: string, waitId: string): string {
  return `${publicUrl}/portal/inbox/${waitId}`;
}

export function overviewPage(publicUrl: string): string {
  return `${publicUrl}/portal/overview`;
}
