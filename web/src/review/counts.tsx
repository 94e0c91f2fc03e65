export function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="line-counts">
      <span class="added">+{added}</span> <span class="removed">−{removed}</span>
    </span>
  );
}
