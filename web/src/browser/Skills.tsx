import { BookOpenText, Plus, Trash2 } from "lucide-react";
import { useState } from "react";
import { api } from "@/api/client";
import type { Skill } from "@/api/schema";
import { Item, Items, Section } from "@/settings/parts";
import { Button, IconButton } from "@/ui/Button";
import { FormDialog } from "@/ui/Dialog";
import { Field, type ReadField, TextField } from "@/ui/Form";
import { Empty, Loaded } from "@/ui/states";
import { AgentBadges, useAgentChoice } from "./AgentChoice";
import { listIn, onSkill, SKILLS, useSkills } from "./browser";

export function Skills() {
  const [editing, edit] = useState<{ skill?: Skill }>();
  const [deleting, setDeleting] = useState<Skill>();
  return (
    <Section
      title="Skills"
      about="Runbooks that an agent reads when one fits the work, when you name it, or when it browses that site."
      action={
        <Button onClick={() => edit({})}>
          <Plus /> New skill
        </Button>
      }
    >
      <Loaded
        query={useSkills()}
        empty={
          <Empty icon={BookOpenText} title="No skills yet">
            Write down once how a job is done, such as where a site keeps its bills.
          </Empty>
        }
      >
        {(skills) => (
          <Items>
            {skills
              .toSorted((one, other) => one.name.localeCompare(other.name))
              .map((skill) => (
                <Item
                  key={skill.id}
                  icon={BookOpenText}
                  title={skill.name}
                  badge={<AgentBadges ids={skill.agent_ids} />}
                  detail={[...skill.sites, skill.description || skill.instructions.slice(0, 300)].join(" · ")}
                  actions={
                    <>
                      <Button aria-label={`Edit ${skill.name}`} onClick={() => edit({ skill })}>
                        Edit
                      </Button>
                      <IconButton icon={Trash2} label={`Delete ${skill.name}`} onClick={() => setDeleting(skill)} />
                    </>
                  }
                />
              ))}
          </Items>
        )}
      </Loaded>
      {editing && <SkillDialog skill={editing.skill} onClose={() => edit(undefined)} />}
      {deleting && (
        <FormDialog
          title={`Delete ${deleting.name}?`}
          action="Delete"
          danger
          onClose={() => setDeleting(undefined)}
          changes={[SKILLS]}
          submit={() => api.DELETE("/api/skills/{skill_id}", onSkill(deleting.id))}
        >
          <p>This cannot be undone.</p>
        </FormDialog>
      )}
    </Section>
  );
}

function SkillDialog({ skill, onClose }: { skill?: Skill; onClose: () => void }) {
  const [agent_ids, agentChoice] = useAgentChoice(skill?.agent_ids);

  function save(field: ReadField) {
    const body = {
      name: field("name"),
      description: field("description"),
      instructions: field("instructions"),
      sites: listIn(field("sites")),
      agent_ids,
    };
    return skill
      ? api.PATCH("/api/skills/{skill_id}", { ...onSkill(skill.id), body })
      : api.POST("/api/skills", { body });
  }

  return (
    <FormDialog
      title={skill ? "Edit skill" : "New skill"}
      action="Save"
      onClose={onClose}
      changes={[SKILLS]}
      submit={save}
    >
      <Field label="Name" name="name" defaultValue={skill?.name} maxLength={200} required />
      <Field label="When to use it" name="description" defaultValue={skill?.description} maxLength={300} />
      <TextField
        label="Instructions"
        name="instructions"
        rows={7}
        defaultValue={skill?.instructions}
        hint="Models read these, so keep passwords in Browser accounts."
        required
      />
      <Field
        label="Sites"
        name="sites"
        defaultValue={skill?.sites.join(", ")}
        placeholder="example.com"
        hint="Optional. A browser task on one of these starts with this skill."
        autoCapitalize="none"
      />
      {agentChoice}
    </FormDialog>
  );
}
