export const render = mountTemplate
