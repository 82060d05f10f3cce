import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";
import { compression } from "vite-plugin-compression2";

const server = process.env.PARLEY_URL ?? "http://127.0.0.1:8000";

/** KaTeX offers each font in three formats, and every supported browser takes the first. */
const onlyWoff2 = {
  name: "only-woff2",
  enforce: "pre" as const,
  transform: (css: string, id: string) =>
    id.endsWith("katex.css") ? css.replace(/, url\([^)]+\.(woff|ttf)\) format\("\w+"\)/g, "") : null,
};

export default defineConfig({
  // Compressing here leaves the server only a file to pick.
  plugins: [react(), onlyWoff2, compression({ include: /\.(js|css)$/ })],
  resolve: { tsconfigPaths: true },
  build: {
    outDir: "../shared/parley/app/static",
    emptyOutDir: true,
    assetsInlineLimit: 0, // The content security policy allows no data: URL.
    cssCodeSplit: false,
    cssTarget: ["chrome123", "firefox121", "safari17.5"], // The first with light-dark().
    chunkSizeWarningLimit: 700,
    reportCompressedSize: false,
  },
  server: { proxy: { "/api": server, "/v1": server, "/config.json": server } },
});
