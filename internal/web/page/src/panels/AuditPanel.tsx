import { freshDrawing } from "../address";
import type { Audit } from "../answers";
import { ObjectLink, PanelTitle, Section, ViewLink } from "../parts";
import { count } from "../words";

export function Elsewhere({ audit }: { audit: Audit }) {
  if (audit.elsewhere === 0) return null;
  return (
    <p>
      <ViewLink to={{ ...freshDrawing, namespace: "" }}>{count(audit.elsewhere, "more finding")} elsewhere</ViewLink>
    </p>
  );
}

export function AuditPanel({ audit }: { audit: Audit }) {
  const findings = audit.groups.reduce((sum, group) => sum + group.findings.total, 0);
  return (
    <>
      <PanelTitle kind="" name="Audit" />
      <p>
        Examined {count(audit.examined, "object")}: {count(findings, "finding")}.
      </p>
      <Elsewhere audit={audit} />
      <p className="dim">A deletion is a finding only once it is 10 minutes overdue. The Why view explains one at once.</p>
      {audit.groups.map((group) => (
        <div key={group.severity + group.code}>
          <Section title={`${group.severity}: ${group.code}`} tone={group.severity} list={group.findings}>
            {(finding) => (
              <>
                <ObjectLink object={finding} />
                <div className="dim">{finding.reason}</div>
              </>
            )}
          </Section>
          <p className="advice">{group.advice}</p>
        </div>
      ))}
    </>
  );
}
