import { useQuery } from "@tanstack/react-query";
import { api, body, everyPage } from "@/api/client";

export const USE_BROWSER = "use_browser";
export const PROFILES = ["browser", "profiles"];
export const SKILLS = ["skills"];

export const useBrowserStatus = () =>
  useQuery({ queryKey: ["browser", "status"], queryFn: () => body(api.GET("/api/browser")) });

export const useProfiles = () =>
  useQuery({ queryKey: PROFILES, queryFn: async () => (await body(api.GET("/api/browser/profiles"))).items });

export const useSkills = () =>
  useQuery({ queryKey: SKILLS, queryFn: () => everyPage((params) => api.GET("/api/skills", { params })) });

export const onProfile = (profile_id: string) => ({ params: { path: { profile_id } } });
export const onSkill = (skill_id: string) => ({ params: { path: { skill_id } } });

export const listIn = (text: string) => text.split(/[\s,]+/).filter(Boolean);
export const withoutScheme = (url: string) => url.replace(/^https:\/\//, "");
