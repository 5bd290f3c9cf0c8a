const PANEL = { width: 290, labels: 66, figures: 48, top: 58, row: 24 };

/** An SVG with a panel of bars for each work: `panels` maps its title to each subject's multiple of the pipe's CPU. */
export function chart(panels) {
  const entries = Object.entries(panels);
  const width = entries.length * PANEL.width + 20;
  const height = PANEL.top + Object.keys(entries[0][1]).length * PANEL.row + 12;
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="13" fill="#1b2027">`,
    `<rect width="${width}" height="${height}" rx="8" fill="#fff"/>`,
    '<text x="16" y="24" font-weight="bold">CPU time per request, as a multiple of a bare Node pipe (less is better)</text>',
    ...entries.flatMap(([title, ratios], at) => panel(16 + at * PANEL.width, title, ratios)),
    '</svg>\n',
  ].join('\n');
}

function panel(x, title, ratios) {
  const scale = (PANEL.width - PANEL.labels - PANEL.figures - 12) / Math.max(...Object.values(ratios));
  const bars = Object.entries(ratios).flatMap(([name, ratio], at) => {
    const y = PANEL.top + at * PANEL.row;
    const length = Math.ceil(ratio * scale);
    return [
      `<text x="${x}" y="${y + 14}">${name}</text>`,
      `<rect x="${x + PANEL.labels}" y="${y + 2}" width="${length}" height="16" fill="${name === 'Telltale' ? '#2a9d6f' : '#aab3bf'}"/>`,
      `<text x="${x + PANEL.labels + length + 6}" y="${y + 14}">${ratio.toFixed(1)}×</text>`,
    ];
  });
  return [`<text x="${x}" y="${PANEL.top - 8}" fill="#5b6573">${title}</text>`, ...bars];
}
